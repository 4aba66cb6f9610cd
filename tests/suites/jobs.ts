// Jobs, and the netclode command inside a session, on every backend.
import { describe, expect, test } from "vitest";
import { useSession } from "../support/shared-session.js";
import type { User } from "../support/user.js";

export const sh = (script: string) => ["sh", "-c", script];
/** For a job's script: goes on once the test has made this file. */
export const untilFile = (name: string) => `until [ -e ${name} ]; do sleep 0.05; done`;

export function jobsSuite(getUser: () => User) {
  describe("jobs", () => {
    const session = useSession(getUser, "--env", "FROM_CREATE=kept");
    const setUp = () => {
      const client = getUser().client();
      const { id } = session;
      return {
        client,
        id,
        jobs: client.jobs,
        inside: (script: string) => client.exec(id, sh(script)),
        find: async (name: string) => (await client.jobs.list(id)).find((job) => job.name === name),
        activity: async () => (await client.sessions.get(id)).activity,
        printed: (name: string, text: string) =>
          expect.poll(async () => (await client.jobs.logs(id, name)).text).toContain(text),
      };
    };

    test("a job outlives the command that started it, and its result shows until `wait` has returned it", async () => {
      const { id, inside, activity } = setUp();
      const user = getUser();
      const script = `cat; echo "$(basename $PWD) $A $FROM_CREATE"; echo err >/dev/stderr; ${untilFile("go")}; echo last; exit 3`;
      const options = ["--name", "build", "--cwd", "~/.cache", "--env", "A=b c"];
      expect(await user.ok("jobs", "run", id, ...options, "--", ...sh(script))).toBe("build");
      await expect.poll(activity).toMatchObject({ state: "working", kind: "job", app: "build" });
      await inside("touch ~/.cache/go");
      await expect.poll(activity).toMatchObject({ state: "error", message: "Job build exited with 3" });
      const TIME = expect.stringMatching(/^\d{4}-.*Z$/);
      expect(await user.json("jobs", "list", id)).toMatchObject([
        { name: "build", argv: sh(script), status: "exited", code: 3, startedAt: TIME, endedAt: TIME, nextAt: null },
      ]);
      expect(await user.run(["jobs", "wait", id, "build"])).toMatchObject({ code: 3, stdout: "", stderr: "" });
      await expect.poll(activity).toBeNull();
      expect(await user.ok("jobs", "logs", id, "BUILD")).toBe(".cache b c kept\nerr\nlast");
      expect(await user.ok("__complete", "--", "jobs", "logs", id, "bu")).toBe("build");
      expect(await user.run(["jobs", "wait", id, "other"])).toMatchObject({
        code: 255,
        stderr: expect.stringContaining("no job"),
      });
    });

    test("a time-out gives 124, a missing program 127, and `stop` ends the whole tree", async () => {
      const { id, jobs, inside, printed } = setUp();
      const slow = await jobs.run(id, sh("trap 'exit 0' TERM; sleep 600 & wait"), { timeout: 300 });
      const missing = await jobs.run(id, ["./no such"]);
      await jobs.run(id, sh("sleep 601 & echo started; wait"), { name: "tree" });
      expect([slow.name, missing.name]).toEqual(["sh-1", "no-1"]);
      expect(await jobs.wait(id, slow.name)).toMatchObject({ status: "exited", code: 124, outcome: "timed-out" });
      expect(await jobs.wait(id, missing.name)).toMatchObject({ code: 127, outcome: "exited" });
      await printed("tree", "started");
      expect(await jobs.stop(id, "tree")).toMatchObject({ status: "exited", code: 143, outcome: "stopped" });
      expect((await inside("pgrep -fx 'sleep 601'")).code).toBe(1);
    });

    test("a repeated request starts one job, and a name is free again once its job has ended", async () => {
      const { id, jobs, inside, find } = setUp();
      const run = (options) => jobs.run(id, sh(`echo old; echo ran >>count; ${untilFile("free")}`), options);
      const [{ name }, again] = await Promise.all([run({ requestId: "same" }), run({ requestId: "same" })]);
      expect(again.name).toBe(name);
      await expect(run({ name: name.toUpperCase() })).rejects.toMatchObject({ reason: "already-exists" });
      await inside("touch free");
      await jobs.wait(id, name);
      expect((await inside("cat count")).stdout).toBe("ran\n");

      await jobs.run(id, ["printf", "a\\nb\\nc\\n"], { name });
      expect((await jobs.logs(id, name, { follow: true })).text).toBe("a\nb\nc\n");
      expect((await jobs.logs(id, name, { tail: 2 })).text).toBe("b\nc\n");
      await jobs.delete(id, name);
      expect(await find(name)).toBeUndefined();
      expect((await inside(`test -e ~/.netclode/jobs/${name}`)).code).toBe(1);
    });

    test("bad input is refused with the cause, and leaves no job", async () => {
      const { id, jobs } = setUp();
      const before = await jobs.list(id);
      const refusals = [
        [{ every: "0 25 * * *" }, /hour is "25"/],
        [{ every: "0 0 30 2 *" }, /never comes/],
        [{ every: "" }, /empty/],
        [{ every: "1h", timeZone: "Mars" }, /not a time zone/],
        [{ name: "../up" }, /cannot be a job's name/],
        [{ cwd: "nowhere" }, /no folder/],
        [{ env: { BIG: "x".repeat(130_000) } }, /120 KiB/],
      ];
      for (const [options, cause] of refusals) await expect(jobs.run(id, ["true"], options)).rejects.toThrow(cause);
      await expect(jobs.run(id, [])).rejects.toThrow(/no command/);
      expect(await jobs.list(id)).toEqual(before);
    });

    test("a schedule states its zone, and `stop` cancels it, also for someone who waits", async () => {
      const { id, jobs } = setUp();
      const args = ["jobs", "run", id, "--name", "yearly", "--every", "0 9 1 1 *", "--", "true"];
      const { stderr } = await getUser().with({ TZ: "Asia/Tokyo" }).run(args);
      expect(stderr).toMatch(/Next run: \w+ \d{4}-01-01 09:00:00 Asia\/Tokyo, in /);
      let seen: unknown;
      const waiting = jobs.wait(id, "yearly", { onJob: (job) => (seen = job) });
      const nextAt = expect.stringContaining("-01-01T00:00:00");
      await expect.poll(() => seen).toMatchObject({ status: "scheduled", timeZone: "Asia/Tokyo", nextAt, code: null });
      await jobs.stop(id, "yearly");
      expect(await waiting).toMatchObject({ status: "exited", outcome: "stopped", code: null, nextAt: null });
    });

    test("the runs of a schedule never overlap, and `wait` gives the code of one of them", async () => {
      const { id, jobs, inside } = setUp();
      const script = "mkdir lock || touch overlap; echo in; [ -e once ] || sleep 1.3; touch once; rmdir lock; exit 4";
      await jobs.run(id, sh(script), { name: "tick", every: "1s", delay: 0 });
      expect(await jobs.wait(id, "tick")).toMatchObject({ code: 4, every: "1s" });
      expect(await jobs.wait(id, "tick")).toMatchObject({ code: 4 });
      await jobs.stop(id, "tick");
      expect((await jobs.logs(id, "tick")).text).toMatch(/^(in\n){2,}$/);
      expect((await jobs.logs(id, "tick", { lastRun: true })).text).toMatch(/^(in\n)?$/);
      expect((await inside("test -e overlap")).code).toBe(1);
    });

    test("inside, a job schedules its own follow-up, which notifies, with no token and no session", async () => {
      const { id, jobs, inside, activity } = setUp();
      const followUp = "netclode jobs run --name second --in 1s -- sh -c 'pwd; netclode notify $NETCLODE_JOB  ran'";
      const first = await inside(`mkdir sub; cd sub; netclode jobs run --name first -- sh -c "$(cat <<'END'
${followUp}
END
)" && netclode jobs wait first`);
      expect(first).toMatchObject({ code: 0, stdout: "first\n" });
      expect((await jobs.logs(id, "second", { follow: true })).text).toMatch(/\/workspace\/sub\n$/);
      await expect.poll(activity).toMatchObject({ state: "done", message: "second ran" });
    });

    test("inside, other commands go to the next netclode on PATH, or are refused", async () => {
      const { inside } = setUp();
      expect(await inside("netclode ls; netclode jobs list other")).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/no "ls" here.*only `jobs` and `notify`.*"other" was taken for another session/s),
      });
      const { stdout } =
        await inside(`mkdir full; printf '#!/bin/sh\\necho "full $* $NODE_OPTIONS"; exit 9' >full/netclode
        chmod +x full/netclode; export PATH="$PATH:$PWD/full" NODE_OPTIONS=--odd
        netclode ls 'a b'; netclode jobs wait other build; echo $?; netclode jobs wait build; echo $?`);
      expect(stdout).toBe("full ls a b --odd\nfull jobs wait other build --odd\n9\n3\n");
    });

    test("a pause keeps logs and codes, interrupts even a job that exits with 0, and ends a wait for good", async () => {
      const { id, client, jobs, inside, find, printed } = setUp();
      // This goes through the link that the agent has put there.
      await inside("printf '#!/bin/sh\\necho mine' >~/.local/bin/netclode");
      await jobs.run(id, sh("trap 'exit 0' TERM; echo started; sleep 600 & wait"), { name: "cut" });
      await jobs.run(id, ["true"], { name: "later", delay: "40d" });
      await printed("cut", "started");
      let later: unknown;
      const waiting = jobs.wait(id, "later", { onJob: (job) => (later = job) }).catch((error) => error);
      await expect.poll(() => later).toBeDefined();
      await client.sessions.pause(id);
      expect(await waiting).toMatchObject({ reason: "session-paused" });
      await expect(jobs.list(id, { keepPaused: true })).rejects.toMatchObject({ reason: "session-paused" });
      expect(await client.sessions.get(id)).toMatchObject({ status: "paused" });

      const { code, stderr } = await getUser().run(["jobs", "wait", id, "cut"]);
      expect({ code, stderr }).toEqual({ code: 125, stderr: expect.stringContaining("Job cut was interrupted") });
      expect(await find("cut")).toMatchObject({ status: "interrupted", code: null });
      expect(await find("later")).toEqual(later);
      expect(await jobs.logs(id, "build")).toMatchObject({ text: ".cache b c kept\nerr\nlast\n", job: { code: 3 } });
      expect((await inside("netclode")).stdout).toBe("mine\n");
    });
  });
}
