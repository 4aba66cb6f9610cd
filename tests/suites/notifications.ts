// From a program's report to a webhook and a browser. The local and the cluster tests both run it.
import { expect, test } from "vitest";
import type { Client } from "#clients/sdk/api.js";
import { randomId } from "#lib/host/random-id.js";
import type { NotificationReceiver } from "../support/notification-receiver.js";
import type { User } from "../support/user.js";

/** Starts a program that asks for permission, and keeps waiting for it. */
export function block(client: Client, session: string, message: string, terminal = "main") {
  const report = `\\033]7501;state=blocked:kind=permission:msg=${Buffer.from(message).toString("base64")}\\033\\\\`;
  return client.terminals.send(session, `sh -c 'printf "%b" "$0"; exec sleep 600' '${report}'\r`, { terminal });
}

/** The admin's environment must have NETCLODE_URL. The control plane must be allowed to reach the receiver. */
export function notificationsSuite(getAdmin: () => User, startReceiver: () => Promise<NotificationReceiver>) {
  const as = (token: string) => getAdmin().with({ NETCLODE_TOKEN: token });
  const newUser = async () => as((await getAdmin().client().tokens.create(`user-${randomId()}`)).secret);

  test("a blocked program is told to its owner's webhooks, which nobody else can see or use", async () => {
    const [user, stranger, receiver] = await Promise.all([newUser(), newUser(), startReceiver()]);
    const client = user.client();
    const [json, ntfy, slack, strangers] = Array.from({ length: 4 }, () => receiver.webhook());
    const target = await client.notifications.add(json.url);
    await client.notifications.add(ntfy.url, { format: "ntfy" });
    await client.notifications.add(slack.url, { format: "slack" });
    await stranger.client().notifications.add(strangers.url);
    for (const { notifications } of [stranger.client(), getAdmin().client()]) {
      expect((await notifications.list()).map(({ id }) => id)).not.toContain(target.id);
      await expect(notifications.remove(target.id)).rejects.toMatchObject({ reason: "not-found" });
      await expect(notifications.test({ id: target.id })).rejects.toMatchObject({ reason: "not-found" });
    }

    const id = await user.session({ name: "api" });
    await block(client, id, "Run <!channel> café?", "second one");
    const link = expect.stringMatching(new RegExp(`^https?://.+/#session=${id}&terminal=second\\+one$`));
    expect((await json.nth(1)).json).toEqual({
      session: "api",
      terminal: "second one",
      state: "blocked",
      message: "Run <!channel> café?",
      url: link,
    });
    expect(await ntfy.nth(1)).toMatchObject({
      headers: { title: "api needs permission", click: link },
      text: "second one: Run <!channel> café?",
    });
    expect((await slack.nth(1)).json.text).toContain("api needs permission\nsecond one: Run &lt;!channel&gt; café?");
    expect(strangers.received).toEqual([]);
  });
}
