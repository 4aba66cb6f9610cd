// One agent runs others through `netclode mcp`. Both backends run it.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { McpAgent } from "../support/mcp-agent.js";
import { statusReport } from "../support/puppet.js";
import type { User } from "../support/user.js";

const WORKER = "mcp-worker";
const FORK = "mcp-fork";
/** A session of the same user, which the server did not make. */
const OUTSIDER = "mcp-private";

/** Stands in for a coding agent. It asks one question, and reports the answer as its result. */
const ASKER = `printf '%s' "$1"; read -r answer; echo "got <$answer>"; printf '%s' "$2"; exec sleep 600`;

/** The arguments, apart from `session`, that get each tool past its schema. */
const VALID_ARGUMENTS = {
  command: "true",
  path: "a",
  content: "",
  job: "a",
  snapshot: "a",
  argv: ["true"],
  text: "a",
};

/** The tests share one server and its sessions, and the last one deletes them. */
export function mcpSuite(getUser: () => User) {
  describe("netclode mcp", () => {
    let folder: string;
    let agent: McpAgent;
    let outsiderId: string;
    const inWorker = (tool: string, input = {}, options = {}) =>
      agent.call(tool, { session: WORKER, ...input }, options);
    const sh = async (command: string, session = WORKER) => (await inWorker("exec", { session, command })).stdout;

    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "ncl-mcp-"));
      mkdirSync(join(folder, "app"));
      writeFileSync(join(folder, "app/notes"), "first\n");
      const flags = ["--from", join(folder, "app"), "--env", "GIVEN=by the user", "--max-sessions", "2"];
      agent = await McpAgent.start(getUser(), flags);
      const [outsider, created] = await Promise.all([
        getUser().withClient(({ sessions }) => sessions.create({ name: OUTSIDER })),
        agent.call("create_session", { name: WORKER, env: { CHOSEN: "by the model" } }),
      ]);
      outsiderId = outsider.id;
      expect(created).toMatchObject({ session: { name: WORKER, status: "ready" }, projects: ["app"] });
    });

    afterAll(async () => {
      await getUser().withClient(async ({ sessions }) => {
        const left = (await sessions.list()).filter(({ name }) => name.startsWith("mcp-"));
        await Promise.all(left.map((session) => sessions.delete(session)));
      });
      rmSync(folder, { recursive: true });
      await agent.close();
    });

    test("exec runs in the project with both sets of variables, and keeps the ends of a long output", async () => {
      const command = 'echo "$PWD, $GIVEN, $CHOSEN, $ONCE"; cat >&2; exit 3';
      expect(await inWorker("exec", { command, env: { ONCE: "$(id)" }, stdin: "é" })).toMatchObject({
        code: 3,
        stdout: "/agent/workspace/app, by the user, by the model, $(id)\n",
        stderr: "é",
        truncated: false,
      });
      expect(await inWorker("exec", { command: "seq 100000", maxBytes: 28 })).toMatchObject({
        stdout: "1\n2\n3\n4\n5\n6\n7\n\n[netclode: 588867 bytes are left out here]\n\n99999\n100000\n",
        truncated: true,
        warnings: [expect.stringContaining("use read_file")],
      });
      expect(await inWorker("exec", { command: "sleep 600", timeoutSeconds: 0.1 })).toMatchObject({ timedOut: true });
    });

    test("a long call reports progress, and cancelling it ends its command", async () => {
      const cancel = new AbortController();
      const messages = [];
      const options = { signal: cancel.signal, onprogress: ({ message }) => messages.push(message) };
      const running = inWorker("exec", { command: "echo $$ >/tmp/pid; echo hi; exec sleep 600" }, options);
      await expect.poll(() => messages).toContain("Running, with 3 B of output so far");
      cancel.abort();
      await expect(running).rejects.toThrow(/abort/i);
      await expect.poll(() => sh('kill -0 "$(</tmp/pid)" || echo gone')).toBe("gone\n");
    });

    test("a file is read back in pages that split no character, and as base64 if it is not text", async () => {
      const content = "a€😀é\n".repeat(5);
      for (const path of ["a folder/$(text)", "~/outside"]) {
        await inWorker("write_file", { path, content });
        const pages = [await inWorker("read_file", { path, maxBytes: 16 })];
        while (pages.at(-1).nextOffset !== null) {
          pages.push(await inWorker("read_file", { path, maxBytes: 16, offset: pages.at(-1).nextOffset }));
        }
        expect(pages).toHaveLength(4);
        expect(pages.map((page) => page.content).join("")).toBe(content);
      }
      expect(await inWorker("list_folder", { path: "a folder" })).toMatchObject({ entries: [{ name: "$(text)" }] });

      const bytes = { session: WORKER, path: "bytes", encoding: "base64" };
      await agent.call("write_file", { ...bytes, content: "AP8Q" });
      expect(await agent.call("read_file", bytes)).toMatchObject({ content: "AP8Q", sizeBytes: 3 });
      expect(await agent.refusal("read_file", { ...bytes, encoding: "utf8" })).toContain('the encoding "base64"');
      expect(await agent.refusal("write_file", { ...bytes, content: "no base64!" })).toContain("is not base64");
      const localPath = join(folder, "app/notes");
      expect(await agent.refusal("read_file", { session: WORKER, path: localPath })).toMatch(/^not-found: /);
    });

    test("a job is waited for, read from either end, stopped and deleted", async () => {
      await inWorker("run_job", { name: "count", command: "seq 1000; exit 2" });
      expect(await inWorker("wait_for_job", { job: "count" })).toMatchObject({ timedOut: false, job: { code: 2 } });
      const readLog = (offset?: number) => inWorker("read_job_log", { job: "count", maxBytes: 17, offset });
      expect(await readLog()).toMatchObject({ text: "997\n998\n999\n1000\n", offset: 3876, nextOffset: null });
      expect(await readLog(2)).toMatchObject({ text: "2\n3\n4\n5\n6\n7\n8\n9\n1", nextOffset: 19 });
      await inWorker("delete_job", { job: "count" });

      await inWorker("run_job", { name: "serve", command: "sleep 600" });
      expect(await inWorker("wait_for_job", { job: "serve", timeoutSeconds: 0.2 })).toMatchObject({
        timedOut: true,
        job: { status: "running" },
      });
      await inWorker("stop_job", { job: "serve" });
      expect(await inWorker("list_jobs")).toMatchObject({ jobs: [{ name: "serve", outcome: "stopped" }] });
      await inWorker("delete_job", { job: "serve" });
    });

    test("another agent is started in a terminal, waited for, answered and read", async () => {
      const terminal = "asker";
      const reports = [statusReport("blocked", { msg: "Which one?" }), statusReport("done", { msg: "Chosen" })];
      const start = { session: WORKER, terminal, argv: ["bash", "-c", ASKER, "asker", ...reports] };
      await agent.call("start_terminal", start);
      expect(await agent.call("wait", { terminal })).toMatchObject({
        session: { name: WORKER, activities: [{ state: "blocked", message: "Which one?", terminal }] },
      });
      expect(await agent.call("wait", { until: ["done"], timeoutSeconds: 0.1 })).toEqual({
        timedOut: true,
        session: null,
      });
      expect(await agent.refusal("start_terminal", start)).toContain("is running already");

      await inWorker("send_to_terminal", { terminal, text: "the 'first'!", keys: ["backspace"], enter: true });
      expect(await agent.call("wait", { sessions: [WORKER], until: ["done"] })).toMatchObject({ timedOut: false });
      expect((await inWorker("peek_terminal", { terminal })).text).toContain("got <the 'first'>");
      expect(await inWorker("peek_terminal", { terminal, maxBytes: 16 })).toMatchObject({ truncated: true });
      expect(await inWorker("list_terminals")).toMatchObject({ terminals: [{ activity: { message: "Chosen" } }] });
      await inWorker("close_terminal", { terminal });
      expect(await inWorker("list_terminals")).toMatchObject({ terminals: [] });
    });

    test("no tool reaches a session that the server did not make, and no error names it", async () => {
      const { tools } = await agent.client.listTools();
      const takingSession = tools.filter(({ inputSchema }) => "session" in inputSchema.properties);
      const otherTools = tools.filter((tool) => !takingSession.includes(tool)).map(({ name }) => name);
      expect(otherTools).toEqual(["create_session", "list_sessions", "wait"]);
      const outOfReach = (typed: string) =>
        `session-not-found: This server reaches no session "${typed}". It reaches ${WORKER}.`;
      for (const { name, inputSchema } of takingSession) {
        const input = Object.entries(VALID_ARGUMENTS).filter(([key]) => key in inputSchema.properties);
        const refusal = await agent.refusal(name, { ...Object.fromEntries(input), session: outsiderId });
        expect(refusal, name).toBe(outOfReach(outsiderId));
      }
      // The last is a typo, for which the control plane would suggest the session.
      for (const typed of [OUTSIDER, outsiderId.slice(0, 6), OUTSIDER.slice(0, -1)]) {
        expect(await agent.refusal("wait", { sessions: [typed] })).toBe(outOfReach(typed));
      }
      expect(await agent.reached()).toEqual([WORKER]);
    });

    test("changes are shown, a snapshot is restored, and the restore names its undo", async () => {
      await inWorker("create_snapshot", { name: "clean" });
      await sh("echo second >>notes");
      const [patch, stat, sinceSnapshot] = await Promise.all([
        inWorker("diff"),
        inWorker("diff", { stat: true }),
        inWorker("diff", { snapshot: "clean", maxBytes: 16 }),
      ]);
      expect(patch).toMatchObject({ text: expect.stringContaining(" first\n+second\n"), nextOffset: null });
      expect(stat.text).toBe("+1 -0 notes\n");
      expect(sinceSnapshot).toMatchObject({ text: "diff --git a/app", nextOffset: 16 });

      const { undo } = await inWorker("restore_snapshot", { snapshot: "clean" });
      expect(await sh("cat notes")).toBe("first\n");
      await inWorker("delete_snapshot", { snapshot: "clean" });
      const names = (await inWorker("list_snapshots")).snapshots.map(({ name }) => name);
      expect(names).toContain(undo.name);
      expect(names).not.toContain("clean");
    });

    test("a fork counts towards the limit, unpulled work is guarded, and a reused name is out of reach", async () => {
      await sh("echo work >>notes");
      await inWorker("fork_session", { name: FORK });
      expect(await sh('tail -1 notes; echo "$CHOSEN"', FORK)).toBe("work\nby the model\n");
      expect(await agent.refusal("create_session")).toMatch(/^limit: .* --max-sessions/);

      expect(await agent.refusal("delete_session", { session: WORKER })).toContain("work that was never pulled");
      await inWorker("delete_session", { discardWork: true });
      expect(await agent.reached()).toEqual([FORK]);

      const { sessions } = getUser().client();
      await sessions.delete(FORK);
      await sessions.create({ name: FORK, wait: false });
      expect(await agent.refusal("pause_session", { session: FORK })).toContain("reaches no session");
      expect(await agent.reached()).toEqual([]);
    });
  });
}
