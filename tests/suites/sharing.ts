// Shares, links, scoped tokens and the audit trail, on every backend.

import { once } from "node:events";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sleep } from "#lib/base/waiting.js";
import { newColleague, tokenOfLink } from "../support/colleague.js";
import { PreviewClient, webApp } from "../support/preview-client.js";
import { serveIn } from "../support/shared-session.js";
import type { User } from "../support/user.js";

const refusal = (reason: string, message = /./) => ({ reason, message: expect.stringMatching(message) });

/** The owner uses the first of `getUrls`, and everyone else the last. The admin needs NETCLODE_URL. */
export function sharingSuite(getAdmin: () => User, getUrls: () => Promise<string[]>, readLog: () => Promise<string>) {
  describe("sharing", () => {
    let ada: Awaited<ReturnType<typeof newColleague>>;
    let urls: string[];
    let id: string;
    beforeAll(async () => {
      urls = await getUrls();
      ada = await newColleague(getAdmin(), "ada", urls[0]);
      ({ id } = await ada.user.withClient(({ sessions }) => sessions.create({ name: "api" })));
      return () => ada.user.withClient(({ sessions }) => sessions.delete(id));
    });
    const as = (token: string) =>
      getAdmin()
        .with({ NETCLODE_TOKEN: token, NETCLODE_URL: urls.at(-1) })
        .client();

    async function letIn(firstName: string, options = {}) {
      const colleague = await newColleague(getAdmin(), firstName, urls.at(-1));
      await ada.user.client().shares.add(id, colleague.name, options);
      return { ...colleague, client: colleague.user.client() };
    }

    async function view(client, options = {}) {
      const seen = { text: "", others: [] };
      const attachment = await client.terminals.attach(id, {
        keepPaused: true,
        onOutput(data) {
          seen.text += Buffer.from(data);
        },
        onViewers(others) {
          seen.others = others;
        },
        ...options,
      });
      return { seen, attachment, ended: attachment.done.catch((error) => error) };
    }

    test("a colleague finds a session as OWNER/NAME, and the owner is told about its keys", async () => {
      const bob = await newColleague(getAdmin(), "bob", urls.at(-1));
      const listed = [];
      const watching = new AbortController();
      onTestFinished(() => watching.abort());
      const client = bob.user.client();
      void client.sessions.watch({
        signal: watching.signal,
        onSessions: (all) => listed.push(all.map(({ role }) => role)),
      });
      await expect.poll(() => listed).toEqual([[]]);

      const shared = await ada.user.run(["share", "api", bob.name.toUpperCase()]);
      expect(shared).toMatchObject({
        code: 0,
        stdout: "",
        stderr: expect.stringContaining("can use this session's keys"),
      });
      expect((await client.exec(`${ada.name}/api`, ["pwd"])).stdout).toBe("/agent/workspace\n");
      expect(await bob.user.ok("ls")).toContain(` ${ada.name}/api `);
      await expect(client.sessions.get("api")).rejects.toMatchObject(
        refusal("session-not-found", /Did you mean ".*\/api"/),
      );
      await expect(client.sessions.get(id.slice(0, 2))).rejects.toMatchObject({ reason: "session-not-found" });
      expect(await ada.user.json("share", "api")).toMatchObject([
        { kind: "user", user: bob.name, readOnly: false, expiresAt: null },
      ]);

      await expect.poll(() => listed.at(-1)).toEqual(["worker"]);
      await ada.user.ok("unshare", "api", bob.name);
      await expect.poll(() => listed.at(-1)).toEqual([]);
      await expect(ada.user.client().shares.remove(id, bob.name)).rejects.toMatchObject({ reason: "not-found" });
    });

    test("a watcher sees the terminal and is seen, but cannot type, resize, start a shell or answer a link", async () => {
      const owner = ada.user.client();
      const [bob, own] = await Promise.all([
        letIn("bob", { readOnly: true }),
        view(owner, { size: { cols: 90, rows: 20 } }),
      ]);
      await owner.terminals.start(id, { onResume: "KEY=hidden true" });
      const shell = bob.user.onTerminal(["shell", `${ada.name}/api`]);
      await shell.waitFor("may only watch");
      await expect.poll(() => own.seen.others).toEqual([{ user: bob.name, readOnly: true }]);

      // This client asks for all that a worker has, as one that was changed might.
      let offers = 0;
      const eager = await view(bob.client, {
        size: { cols: 33, rows: 11 },
        answersQueries: true,
        onOpenLink: () => ++offers > 0,
      });
      await expect.poll(() => eager.seen.others).toEqual([{ user: ada.name, readOnly: false }]);
      eager.attachment.resize({ cols: 44, rows: 12 });
      shell.type("echo typed\r");
      own.attachment.write("xdg-open https://example.test\r");
      await shell.waitFor("Waiting for a client");
      own.attachment.write("\x03");
      await shell.waitFor(/\^C\s*\n.*\$/);
      own.attachment.write("echo shown-$(stty size)\r");
      await shell.waitFor("shown-20 90");
      await expect.poll(() => eager.seen.text).toContain("shown-20 90");
      eager.attachment.write("echo typed\r");
      expect(await eager.ended).toMatchObject({ reason: "forbidden" });
      await expect(view(bob.client, { terminal: "new" })).rejects.toMatchObject({ reason: "not-found" });
      expect(offers).toBe(0);
      expect(await owner.terminals.peek(id)).not.toContain("typed");
      const attached = [
        { user: ada.name, readOnly: false },
        { user: bob.name, readOnly: true },
      ];
      expect(await bob.client.terminals.list(id)).toMatchObject([{ name: "main", onResume: null, attached }]);

      await owner.shares.remove(id, bob.name);
      expect(await shell.exited).toBe(255);
      expect(shell.text()).toContain("no longer shared with you");
      await expect.poll(() => own.seen.others).toEqual([]);
    });

    test("watchers can neither hold a program back, nor keep its owner out", async () => {
      const [owner, bob] = [ada.user.client(), await letIn("bob", { readOnly: true })];
      const terminal = "flood";
      await owner.terminals.start(id, { terminal });
      // This one draws just often enough not to count as stalled.
      let drawn = Promise.resolve();
      const slowly = () => {
        drawn = drawn.then(() => sleep(1000));
        return drawn;
      };
      const slow = await view(bob.client, { terminal, onOutput: slowly });
      await owner.terminals.send(id, "seq 500000; echo end-$?\r", { terminal });
      await expect.poll(() => owner.terminals.peek(id, { terminal })).toContain("end-0");
      await slow.attachment.detach();

      const crowd = await Promise.all(Array.from({ length: 32 }, () => view(bob.client, { terminal, scrollback: 0 })));
      await view(owner, { terminal });
      expect(await Promise.race(crowd.map(({ ended }) => ended))).toMatchObject({ reason: "limit" });
      await Promise.all([owner.terminals.close(id, { terminal }), owner.shares.remove(id, bob.name)]);
    });

    test("each stream ends as soon as its user may no longer open it", async () => {
      const owner = ada.user.client();
      const [bob, port] = await Promise.all([letIn("bob"), serveIn(ada.user, id, webApp())]);
      const [typing, watching] = [await view(bob.client), await view(bob.client, { readOnly: true })];
      const command = bob.client.exec(id, ["sleep", "9876"]).catch((error) => error);
      const { url } = await bob.client.previews.link(id, port, { pageUrl: "http://localhost:7000" });
      const socket = (await new PreviewClient(url, urls.at(-1)).signIn()).webSocket();
      await once(socket, "open");
      const closed = once(socket, "close");
      const isSleeping = async () => (await owner.exec(id, ["pgrep", "-fx", "sleep 9876"])).code === 0;
      await expect.poll(isSleeping).toBe(true);

      await owner.shares.add(id, bob.name, { readOnly: true });
      expect(await typing.ended).toMatchObject(refusal("forbidden", /may only watch/));
      expect(await command).toMatchObject({ reason: "forbidden" });
      await closed;
      await expect.poll(isSleeping).toBe(false);
      await owner.terminals.send(id, "echo still-$((1 + 1))\r");
      await expect.poll(() => watching.seen.text).toContain("still-2");

      await owner.shares.add(id, bob.name, { readOnly: true, expiresIn: "1s" });
      expect(await watching.ended).toMatchObject(refusal("forbidden", /no longer shared/));
      expect(await owner.shares.list(id)).toEqual([]);
    });

    test("a link watches one terminal for an hour, and ends when it is unshared", async () => {
      const owner = ada.user.client();
      await Promise.all(["main", "logs"].map((terminal) => owner.terminals.start(id, { terminal })));
      await owner.terminals.notify(id, "private", { terminal: "main" });
      const link = await ada.user.json("share", "api", "--link", "--terminal", "logs");
      expect(Date.parse(link.expiresAt) - Date.parse(link.createdAt)).toBeCloseTo(3_600_000, -4);
      const anyone = as(tokenOfLink(link.url));
      const watching = await view(anyone, { terminal: "logs", readOnly: true });
      await expect(view(anyone, { readOnly: true })).rejects.toMatchObject(
        refusal("forbidden", /only the terminal logs/),
      );
      await expect(anyone.terminals.peek(id)).rejects.toMatchObject({ reason: "forbidden" });
      expect(await anyone.terminals.list(id)).toMatchObject([
        { name: "logs", attached: [{ user: `link:${link.id}` }] },
      ]);
      await expect.poll(async () => JSON.stringify(await owner.sessions.get(id))).toContain("private");
      expect(JSON.stringify(await anyone.sessions.list())).not.toContain("private");

      await owner.shares.remove(id, link.id);
      expect(await watching.ended).toMatchObject(refusal("unauthenticated", /link was revoked/));
    });

    test("a user's token is no wider or longer-lived than its maker, and ends with it", async () => {
      const maker = await ada.user.json("tokens", "create", ada.name, "--session", "api", "--expires", "1h");
      expect(maker).toMatchObject({ kind: "program", session: id, readOnly: false, parentId: ada.tokenId });
      const { tokens } = as(maker.secret);
      const child = await tokens.create(ada.name, { readOnly: true, expiresIn: "9d" });
      const grandchild = await as(child.secret).tokens.create(ada.name);
      const browser = await as((await as(child.secret).tokens.createSignInCode()).code).tokens.redeemSignInCode();
      for (const made of [child, grandchild, browser])
        expect(made).toMatchObject({ session: id, readOnly: true, expiresAt: maker.expiresAt });
      await expect(tokens.create("someone-else")).rejects.toMatchObject({ reason: "forbidden" });
      await expect(tokens.create(ada.name, { admin: true })).rejects.toMatchObject({ reason: "forbidden" });
      await expect(as(child.secret).tokens.revoke(maker.id)).rejects.toMatchObject({ reason: "forbidden" });

      const watching = await view(as(grandchild.secret), { readOnly: true });
      await ada.user.client().tokens.revoke(maker.id);
      expect(await watching.ended).toMatchObject({ reason: "unauthenticated" });
    });

    test("a worker's token ends with their share, and an admin's for the session is a share itself", async () => {
      const owner = ada.user.client();
      const bob = await letIn("bob");
      const bobs = as((await bob.client.tokens.create(bob.name, { session: id })).secret);
      const ci = await getAdmin().client().tokens.create("ci", { session: id });
      for (const client of [bobs, as(ci.secret)]) expect((await client.exec("api", ["true"])).code).toBe(0);
      await expect
        .poll(() => owner.shares.list(id))
        .toMatchObject([{ kind: "user" }, { kind: "token", user: "ci", id: ci.id }]);

      await Promise.all([bob.name, "ci"].map((who) => owner.shares.remove(id, who)));
      await expect.poll(() => bobs.sessions.list()).toEqual([]);
      await expect
        .poll(() =>
          as(ci.secret)
            .sessions.list()
            .catch(({ reason }) => reason),
        )
        .toBe("unauthenticated");
    });

    test("the audit trail says who did what, on every replica, and never with which arguments", async () => {
      const since = new Date();
      const owner = ada.user.client();
      const bob = await letIn("bob");
      const eve = await newColleague(getAdmin(), "eve", urls.at(-1));
      await bob.client.exec(id, ["echo", "never-logged"]);
      await bob.client.files.write(id, "never-logged", "never-logged");
      const { attachment } = await view(bob.client);
      attachment.write(": never-logged\r");
      await attachment.detach();
      await expect(bob.client.sessions.delete(id)).rejects.toMatchObject({ reason: "forbidden" });
      await expect(eve.user.client().sessions.get(id)).rejects.toMatchObject({ reason: "session-not-found" });
      await owner.env.set(id, { KEY: "never-logged" });
      await owner.shares.remove(id, bob.name);

      const { stdout, stderr } = await getAdmin().run([
        "audit",
        "--since",
        since.toISOString(),
        "--session",
        `${ada.name}/api`,
        "--json",
      ]);
      const entries = JSON.parse(stdout);
      expect(entries.map(({ user, action, outcome, target }) => [user, action, outcome, target])).toEqual([
        [ada.name, "share", "ok", `${bob.name} works`],
        [bob.name, "exec", "ok", null],
        [bob.name, "copy-in", "ok", null],
        [bob.name, "attach", "ok", "main"],
        [bob.name, "delete", "refused", null],
        [eve.name, "get-session", "refused", null],
        [ada.name, "change-variables", "ok", "KEY"],
        [ada.name, "unshare", "ok", bob.name],
      ]);
      expect(entries[1]).toMatchObject({ session: id, tokenId: bob.tokenId, from: expect.stringMatching(/^[\d.]+$/) });
      expect(stderr).toMatch(/^This goes back to \d{4}-[^\n]*\n$/);
      const log = await readLog();
      const lines = log.split("\n").filter((line) => line.includes('"msg":"audit"') && line.includes(bob.tokenId));
      expect(lines.map((line) => JSON.parse(line).action)).toEqual(
        expect.arrayContaining(["exec", "attach", "delete"]),
      );
      expect(log).not.toContain("never-logged");
    });

    test("watching resumes nothing, and a session's tokens go with it", async () => {
      const owner = ada.user.client();
      const other = await owner.sessions.create({ wait: false });
      const { url, id: linkId } = await owner.shares.createLink(other);
      await owner.sessions.pause(other);
      const attach = as(tokenOfLink(url)).terminals.attach({ ...other, status: "ready" }, { onOutput() {} });
      await expect(attach).rejects.toMatchObject(refusal("session-paused", /watching does not resume/));
      expect(await owner.sessions.get(other)).toMatchObject({ status: "paused" });
      await owner.terminals.start(other.id);
      const { entries } = await getAdmin().client().audit.read({ session: other });
      expect(entries.map(({ action }) => action)).toEqual([
        "create",
        "share",
        "pause",
        "attach",
        "resume",
        "set-up-terminal",
      ]);
      await owner.sessions.delete(other);
      await expect.poll(async () => (await owner.tokens.list()).map((token) => token.id)).not.toContain(linkId);
    });
  });
}
