// How sessions are named, above all to delete them. The local and the cluster tests both run it.
import { describe, expect, test } from "vitest";
import { randomId } from "#lib/host/random-id.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { rawApi } from "../support/raw-api.js";
import type { User } from "../support/user.js";
import { scratchFolder } from "./cp.js";

/** The admin's environment must have NETCLODE_URL and NETCLODE_TOKEN. */
export function namingSuite(getAdmin: () => User) {
  async function someonesSession() {
    const admin = getAdmin();
    const [owner, name] = [`${randomId()}@example.com`, `api-${randomId()}`];
    const user = admin.with({ NETCLODE_TOKEN: (await admin.client().tokens.create(owner)).secret });
    return { admin, user, owner, name, id: await user.session({ name }) };
  }

  describe("naming a session", () => {
    test("a delete takes neither a short prefix nor another user's bare name, from any client", async () => {
      const { admin, user, owner, name, id } = await someonesSession();
      for (const [caller, typed, advice] of [
        [user, id.slice(0, 1), `give "${name}"`],
        [user, id.slice(0, 3), `give "${name}"`],
        [admin, name, `give "${owner}/${name}"`],
      ]) {
        expect(await caller.run(["sessions", "delete", typed, "--yes"])).toMatchObject({
          code: 1,
          stderr: expect.stringContaining(advice),
        });
        await expect(caller.client().sessions.delete(typed)).rejects.toMatchObject({ reason: "invalid" });
        const api = rawApi(caller.env.NETCLODE_URL, caller.env.NETCLODE_TOKEN);
        expect(await api.outcome(SessionService.method.deleteSession, { session: typed })).toBe("invalid");
        expect(await caller.client().sessions.get(typed)).toMatchObject({ id });
      }
      await user.ok("sessions", "delete", id.slice(0, 4).toUpperCase(), "--yes");
      expect(await user.client().sessions.list()).toEqual([]);
    });

    test("OWNER/NAME reaches only what the caller may, and the question names the owner", async () => {
      const { admin, user, owner, name, id } = await someonesSession();
      const full = `${owner}/${name}`;
      expect(await user.client().sessions.get(full.toUpperCase())).toMatchObject({ id });
      const stranger = admin.with({ NETCLODE_TOKEN: (await admin.client().tokens.create(randomId())).secret });
      for (const [caller, typed] of [
        [stranger, full],
        [stranger, `${owner}/${id}`],
        [admin, `admin/${name}`],
        [admin, `admin/${id}`],
      ]) {
        await expect(caller.client().sessions.get(typed)).rejects.toMatchObject({ reason: "session-not-found" });
      }
      await admin.ok("cp", `${full}:~/.profile`, scratchFolder().path);
      expect(await admin.ok("__complete", "--", "sessions", "delete", owner)).toBe(full);

      const deleting = admin.onTerminal(["sessions", "delete", id], { cols: 200 });
      await deleting.waitFor(`Delete ${full}, with all its files?`);
      deleting.type("n\r");
      expect(await deleting.exited).toBe(1);
      await admin.ok("sessions", "delete", full, "--yes");
      await expect.poll(() => user.client().sessions.list()).toEqual([]);
    });
  });
}
