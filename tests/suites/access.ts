// Users, and the tokens of their browsers. The local and the cluster tests both run it.
import { describe, expect, test } from "vitest";
import type { Client } from "#clients/sdk/api.js";
import { Deferred } from "#lib/base/waiting.js";
import { randomId } from "#lib/host/random-id.js";
import type { User } from "../support/user.js";

/** The admin's environment must have NETCLODE_URL. */
export function accessSuite(getAdmin: () => User) {
  async function newUser(...flags: string[]) {
    const { id, user: name, secret } = await getAdmin().json("tokens", "create", `user-${randomId()}`, ...flags);
    const user = getAdmin().with({ NETCLODE_TOKEN: secret });
    return { tokenId: id, name, user };
  }

  /** A browser that follows a link of `maker`. */
  async function browserFrom(maker: Client) {
    const as = (token: string) => getAdmin().with({ NETCLODE_TOKEN: token }).client();
    const { code } = await maker.tokens.createSignInCode();
    const { id, secret } = await as(code).tokens.redeemSignInCode();
    return { id, client: as(secret) };
  }

  describe("access", () => {
    test("a user finds another's session by no name, and is told of none that is like it", async () => {
      const [owner, other] = [await newUser(), await newUser()];
      const id = await owner.user.session({ name: "private" });
      for (const session of [id, id.slice(0, 6), "private", `${owner.name}/private`])
        await expect(other.user.client().sessions.get(session)).rejects.toMatchObject({ reason: "session-not-found" });
      expect(await other.user.json("ls")).toEqual([]);
      expect((await other.user.run(["sessions", "get", "privat"])).stderr).not.toContain("private");
      expect(await owner.user.json("sessions", "get", id)).toMatchObject({ status: "ready", owner: owner.name });
      expect(await getAdmin().json("sessions", "get", id)).toMatchObject({ name: "private" });
    });

    test("a watch shows only the caller's own sessions, and two users may use one name", async () => {
      const [first, second] = [await newUser(), await newUser()];
      const seen = [];
      const watching = new AbortController();
      const watch = second.user
        .client()
        .sessions.watch({ onSessions: (sessions) => seen.push(sessions.map(({ id }) => id)), signal: watching.signal });
      await expect.poll(() => seen).toEqual([[]]);
      await first.user.session({ name: "same" });
      const own = await second.user.session({ name: "same" });
      await expect.poll(() => seen.at(-1)).toEqual([own]);
      expect(new Set(seen.flat())).toEqual(new Set([own]));
      watching.abort();
      await watch;
    });

    test("revoking a token ends its shell and its browser's token, and the reconnect stops", async () => {
      const { user, name, tokenId } = await newUser();
      const { id } = await user.client().sessions.create();
      getAdmin().deleteLater(id);
      const shell = await user.shell([id]);
      const { code } = await user.client().tokens.createSignInCode();
      const withCode = user.with({ NETCLODE_TOKEN: code }).client();
      await expect(withCode.sessions.list()).rejects.toMatchObject({ reason: "unauthenticated" });
      const browser = user.with({ NETCLODE_TOKEN: (await withCode.tokens.redeemSignInCode()).secret }).client();
      await expect(withCode.tokens.redeemSignInCode()).rejects.toMatchObject({ reason: "unauthenticated" });
      const inBrowser = await browser.terminals.attach(id, { onOutput() {} });
      const listed = await getAdmin().ok("tokens", "list");
      expect(listed).toContain(name);
      expect(listed).not.toContain("ncl_");

      await getAdmin().ok("tokens", "revoke", tokenId);
      expect(await shell.exited).toBe(255);
      expect(shell.text()).toContain("revoked");
      await expect(inBrowser.done).rejects.toMatchObject({ reason: "unauthenticated" });
      await expect.poll(async () => (await user.run(["ls"])).code).toBe(1);
    });

    test("a user revokes one of their browsers, which ends what came from it at any depth, and nothing else", async () => {
      const [{ user, tokenId }, stranger] = await Promise.all([newUser(), newUser()]);
      const laptop = await browserFrom(user.client());
      const lost = await browserFrom(laptop.client);
      const child = await browserFrom(lost.client);
      const grandchild = await browserFrom(child.client);
      const link = user.with({ NETCLODE_TOKEN: (await child.client.tokens.createSignInCode()).code }).client();
      const isWatching = new Deferred();
      const watch = grandchild.client.sessions
        .watch({ onSessions: () => isWatching.resolve() })
        .catch((error) => error);
      await isWatching.promise;
      const listed = async () => (await user.client().tokens.list()).map(({ id, makerId }) => [id, makerId]);
      await expect.poll(listed).toEqual([
        [laptop.id, null],
        [lost.id, laptop.id],
        [child.id, lost.id],
        [grandchild.id, child.id],
      ]);
      expect(await user.ok("tokens", "list")).toMatch(new RegExp(`^${child.id} .* browser, from ${lost.id}$`, "m"));

      expect(await stranger.user.client().tokens.list()).toEqual([]);
      await expect(stranger.user.client().tokens.revoke(lost.id)).rejects.toMatchObject({ reason: "forbidden" });
      await expect(lost.client.tokens.revoke(tokenId)).rejects.toMatchObject({ reason: "forbidden" });

      await user.ok("tokens", "revoke", lost.id);
      expect(await watch).toMatchObject({ reason: "unauthenticated" });
      const refusal = (call: Promise<unknown>) => call.catch(({ reason }) => reason);
      await expect.poll(() => refusal(link.tokens.describeSignInCode())).toBe("unauthenticated");
      for (const { client } of [lost, child, grandchild])
        await expect.poll(() => refusal(client.sessions.list())).toBe("unauthenticated");
      await expect.poll(listed).toEqual([[laptop.id, null]]);
      expect(await laptop.client.sessions.list()).toEqual([]);
    });

    test("a token's streams end when it expires", async () => {
      const { user } = await newUser("--expires", "2s");
      await expect(user.client().sessions.watch({ onSessions() {} })).rejects.toThrow(/expired/);
    });
  });
}
