// A schedule wakes a session from the idle pause. The local and the cluster tests both run it.
import { expect, test } from "vitest";
import type { User } from "../support/user.js";

/** `delay` must leave the control plane time to pause an idle session first. */
export function scheduledWakeSuite(getUser: () => User, delay: string) {
  test("a job that is due resumes a session that the idle pause stopped, but not one that a person paused", async () => {
    const client = getUser().client();
    const { sessions, jobs } = client;
    const schedule = async () => {
      const id = await getUser().session();
      const job = await jobs.run(id, ["sh", "-c", "echo woken >>runs"], { name: "later", delay });
      await expect.poll(() => sessions.get(id)).toMatchObject({ status: "paused" });
      expect((await sessions.get(id)).statusReason).toContain(`It resumes for a job at ${job.nextAt}.`);
      return id;
    };
    const [held, idle] = await Promise.all([schedule().then((id) => sessions.pause(id)), schedule()]);

    const woken = await sessions.waitFor({ sessions: [idle], until: ["done"], timeout: "80s" });
    expect(woken.activity).toMatchObject({ kind: "job", app: "later", terminal: null });
    await expect.poll(() => sessions.get(idle)).toMatchObject({ status: "paused", activity: { state: "done" } });
    expect(await sessions.get(held)).toMatchObject({ status: "paused", statusReason: "", activity: null });

    await jobs.wait(held, "later");
    for (const id of [held, idle]) expect((await client.exec(id, ["cat", "runs"])).stdout).toBe("woken\n");
  });
}
