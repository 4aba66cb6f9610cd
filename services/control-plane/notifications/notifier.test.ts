// To show that something is not sent, these tests cause a later notification, and check that it is the next to arrive.
import { cpSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { packagePath } from "#lib/host/package-path.js";
import { NotifierRig, notice } from "#tests/support/notifier-rig.js";
import { retryAfterMs } from "./sender.js";

const start = (pace = {}) => new NotifierRig(pace).start();
const never = () => {};
const runTest = (rig: NotifierRig, id = "") => rig.notifier.test("ada", id, new AbortController().signal);
const listedIds = async (rig: NotifierRig) => (await rig.notifier.targets.list("ada")).map(({ id }) => id);
const lastFailure = (rig: NotifierRig) => rig.notifier.targets.stored("ada")[0].lastFailure;

/** Waits until the notification about this notice is owed to nobody, or only to these targets. */
function finished(rig: NotifierRig, noticeId: string, owed: string[] = []) {
  return expect.poll(() => rig.outbox(), { interval: 5 }).toMatchObject({ notice: { noticeId }, owed });
}

async function tell(rig: NotifierRig, noticeId: string, others: object[] = []) {
  await rig.report([...others, notice(noticeId)]);
  await finished(rig, noticeId);
}

describe("what is sent", () => {
  test("a burst is one notification, of the oldest among the most urgent, and no id is told twice", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    const burst = [
      notice("done", { state: "done" }),
      notice("newer", { since: Date.now() + 5 }),
      notice("older"),
      notice("", { message: "watched" }),
    ];
    await rig.report(burst);
    await finished(rig, "older");
    await rig.report([]);
    await rig.report([...burst, notice("busy", { state: "working" }), notice("next", { state: "done" })]);
    await finished(rig, "next");
    expect(hook.messages()).toEqual(["older", "next"]);
  });

  test("a notice that is withdrawn during the wait is not sent, until it comes back", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    try {
      await rig.report([notice("brief")]);
      await rig.report([]);
      expect(vi.getTimerCount()).toBe(1);
      await vi.runAllTimersAsync();
      expect(vi.getTimerCount()).toBe(0);
    } finally {
      vi.useRealTimers();
    }
    expect(rig.outboxWrites).toEqual([]);
    await tell(rig, "brief");
    expect(hook.messages()).toEqual(["brief"]);
  });

  test("only the owner is told, an owner without targets costs no write, and a new target hears nothing old", async () => {
    const rig = await start();
    await rig.addToken({ user: "bob" });
    const others = await rig.addWebhook("bob");
    const old = notice("old", { since: Date.now() - 1 });
    await rig.report([old]);
    const hook = await rig.addWebhook();
    await rig.lead();
    await rig.report([old, notice("new", { state: "done" })]);
    await finished(rig, "new");
    expect(hook.messages()).toEqual(["new"]);
    expect(others.received).toEqual([]);
    expect(rig.outboxWrites.map(({ owed }) => owed)).toEqual([[hook.id], []]);
  });

  test("the gap doubles while notices keep coming, and starts again after a quiet one", async () => {
    const rig = await start({ firstGapMs: 20, maxGapMs: 80 });
    const hook = await rig.addWebhook();
    // With the clock stopped, each notice comes inside the gap, however slow the machine is.
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.now());
    try {
      for (const id of ["a", "b", "c", "d"]) await tell(rig, id);
      now.mockReturnValue(Date.now() + 81);
      await tell(rig, "e");
    } finally {
      now.mockRestore();
    }
    expect(rig.outboxWrites.filter(({ owed }) => owed.length > 0).map(({ gapMs }) => gapMs)).toEqual([
      20, 40, 80, 80, 20,
    ]);
    expect(hook.messages()).toEqual(["a", "b", "c", "d", "e"]);
  });

  test("a flood of new ids causes one notification, and two writes, until the gap is over", async () => {
    const rig = await start({ firstGapMs: 600_000 });
    const hook = await rig.addWebhook();
    await tell(rig, "first");
    for (let flip = 0; flip < 100; flip++) await rig.report([notice(`flip${flip}`)]);
    rig.addSession("other");
    await rig.report([notice("elsewhere")], "other");
    await hook.nth(2);
    expect(hook.messages()).toEqual(["first", "elsewhere"]);
    expect(rig.outboxWrites.filter(({ id }) => id === "api")).toHaveLength(2);
  });

  test("the list of told ids is bounded, and a busy terminal does not push a quiet one's out", async () => {
    const rig = await start({ maxGapMs: 20 });
    const hook = await rig.addWebhook();
    await tell(rig, "quiet");
    const quiet = notice("quiet");
    for (let round = 0; round < 9; round++) {
      const many = Array.from({ length: 18 }, (_, n) => notice(`${round}-${n}`, { state: "done" }));
      await tell(rig, `round${round}`, [quiet, ...many]);
    }
    expect(rig.outbox().told).toHaveLength(128);
    expect(hook.messages().filter((message) => message === "quiet")).toHaveLength(1);
  });

  test("deleting a session ends its request, and removes its record", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    const closed = new Deferred();
    hook.answers.push((response) => response.on("close", closed.resolve));
    await rig.report([notice("a")]);
    await hook.nth(1);
    rig.deleteSession("api");
    await closed.promise;
    await expect.poll(() => rig.outbox()).toBeUndefined();
  });
});

describe("delivery", () => {
  test("passing faults are tried again, and a success clears the failure", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    hook.answers.push(500, 408, 429, (response) => response.destroy());
    await tell(rig, "a");
    expect(hook.received).toHaveLength(5);
    expect(lastFailure(rig)).toBeUndefined();
  });

  test("the attempts are bounded, and the failure is kept without the URL's secret, which no log holds", async () => {
    const rig = await start({ maxAttempts: 3 });
    const hook = await rig.addWebhook();
    hook.usualAnswer = (response) => response.writeHead(503).end(`No ${response.req.url}\x1b[2J today`);
    await tell(rig, "a");
    expect(hook.received).toHaveLength(3);
    expect(lastFailure(rig).message).toBe("It answered 503 Service Unavailable: No /… [2J today");
    expect(rig.logged.join()).toContain("notification not delivered");
    expect(rig.logged.join()).not.toMatch(new RegExp(`127.0.0.1|${new URL(hook.url).pathname.slice(1)}`));
  });

  test("a refusal is not tried again, a redirect is not followed, and an endless answer is not read", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    const elsewhere = rig.receiver.webhook();
    hook.answers.push(
      (response) => response.writeHead(307, { location: elsewhere.url }).end(),
      (response) => response.writeHead(404).write("x".repeat(100_000)),
      (response) => response.writeHead(200).write("x"),
    );
    await tell(rig, "a");
    expect(lastFailure(rig).message).toMatch(/307 .* No redirect is followed/);
    await tell(rig, "b");
    expect(lastFailure(rig).message).toBe(`It answered 404 Not Found: ${"x".repeat(160)}…`);
    await tell(rig, "c");
    expect(hook.messages()).toEqual(["a", "b", "c"]);
    expect(elsewhere.received).toEqual([]);
  });

  test("a target that never answers times out, and is tried again", async () => {
    const rig = await start({ answerMs: 50, maxAttempts: 2 });
    const hook = await rig.addWebhook();
    hook.usualAnswer = never;
    await tell(rig, "a");
    expect(lastFailure(rig).message).toBe("There was no answer in 50ms.");
    expect(rig.logged.filter((line) => line.includes('"cause":"timeout"'))).toHaveLength(2);
  });

  test("a target that hangs holds up no other, has one request at a time, and then gets only the latest", async () => {
    const rig = await start();
    const [slow, quick] = [await rig.addWebhook(), await rig.addWebhook()];
    const held = new Deferred();
    slow.answers.push(held.resolve);
    for (const id of ["a", "b", "c"]) {
      await rig.report([notice(id)]);
      await finished(rig, id, [slow.id]);
    }
    const response = await held.promise;
    expect(slow.messages()).toEqual(["a"]);
    response.writeHead(503).end();
    await finished(rig, "c");
    expect(slow.messages()).toEqual(["a", "c"]);
    expect(quick.messages()).toEqual(["a", "b", "c"]);
  });

  test("Retry-After holds back a newer notification and a new leader too, but not a test", async () => {
    const rig = await start();
    const [hook, other] = [await rig.addWebhook(), await rig.addWebhook()];
    hook.answers.push((response) => response.writeHead(429, { "retry-after": "600" }).end());
    await rig.report([notice("a")]);
    await expect.poll(() => lastFailure(rig)).toBeDefined();
    expect(lastFailure(rig).retryAt - lastFailure(rig).at).toBe(600_000);
    await rig.lead();
    await rig.report([notice("b")]);
    await finished(rig, "b", [hook.id]);
    expect(other.messages().at(-1)).toBe("b");
    await runTest(rig, hook.id);
    expect(hook.messages()).toEqual(["a", expect.stringContaining("This is a test")]);
  });

  test("a short Retry-After is waited for, and one beyond the notification's lifetime ends it", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    const retryAfter = (value: string) => (response) => response.writeHead(503, { "retry-after": value }).end();
    let wasEarly: boolean;
    hook.answers.push(retryAfter("0.2"), (response) => {
      wasEarly = Date.now() + 5 < lastFailure(rig).retryAt;
      retryAfter(new Date(Date.now() + 86_400_000).toUTCString())(response);
    });
    await tell(rig, "a");
    expect(wasEarly).toBe(false);
    expect(hook.received).toHaveLength(2);
  });

  test("Retry-After is read in each of its forms, by the target's own clock", () => {
    const date = "Tue, 01 Jan 2030 00:00:00 GMT";
    const forms = [
      "90",
      "Tue, 01 Jan 2030 00:01:30 GMT",
      "Tuesday, 01-Jan-30 00:01:30 GMT",
      "Tue Jan  1 00:01:30 2030",
    ];
    for (const form of forms) {
      expect(retryAfterMs(form, date, 0), form).toBe(90_000);
      expect(retryAfterMs(form, undefined, Date.parse(date)), form).toBe(90_000);
    }
    for (const form of [undefined, "soon", "-5", "Mon, 31 Dec 2029 00:00:00 GMT"])
      expect(retryAfterMs(form, date, 0), form).toBe(0);
  });

  test("a new leader sends what is still owed and what came between leaders, and nothing else", async () => {
    const rig = await start();
    const [slow, quick] = [await rig.addWebhook(), await rig.addWebhook()];
    slow.answers.push(never);
    await rig.report([notice("a")]);
    await slow.nth(1);
    await finished(rig, "a", [slow.id]);
    await rig.lead();
    await finished(rig, "a");
    rig.stepDown();
    await rig.report([notice("a"), notice("b", { state: "done" })]);
    await rig.lead();
    await finished(rig, "b");
    expect(slow.messages()).toEqual(["a", "a", "b"]);
    expect(quick.messages()).toEqual(["a", "b"]);
  });

  test("a new leader gives up a notification that has grown too old", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    await tell(rig, "a");
    rig.stepDown();
    await rig.outboxes.update("api", (outbox) => ({ ...outbox, owed: [hook.id], madeAt: Date.now() - 3_600_000 }));
    await rig.lead();
    await finished(rig, "a");
    expect(hook.messages()).toEqual(["a"]);
  });

  test("nothing is sent until it has been stored", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    const inTheWay = join(rig.folder, "records/outbox.json");
    mkdirSync(inTheWay);
    await rig.report([notice("a")]);
    await expect.poll(() => rig.logged.join()).toContain("cannot store a notification");
    expect(hook.received).toEqual([]);
    rmSync(inTheWay, { recursive: true });
    await finished(rig, "a");
    expect(hook.messages()).toEqual(["a"]);
  });

  test("a removed target, and a user with no token left, are sent nothing more", async () => {
    const rig = await start({ maxAttempts: 1000 });
    const [removed, kept] = [await rig.addWebhook(), await rig.addWebhook()];
    removed.usualAnswer = 500;
    await rig.report([notice("a")]);
    await removed.nth(1);
    await rig.notifier.targets.remove("ada", removed.id);
    await finished(rig, "a");
    await rig.tokens.remove(rig.tokens.list()[0].id);
    await tell(rig, "b");
    expect(kept.messages()).toEqual(["a"]);
  });
});

describe("targets", () => {
  test("a URL is stored once, even if added many times at once, and the number of targets is bounded", async () => {
    const rig = await start();
    const { targets } = rig.notifier;
    const { url } = rig.receiver.webhook();
    const added = await Promise.all(
      [url, ` ${url}`, url.replace("http", "HTTP")].map((typed) => targets.addWebhook("ada", typed, "")),
    );
    expect(new Set(added.map(({ id }) => id)).size).toBe(1);
    for (let count = 1; count < 20; count++) await rig.addWebhook();
    await expect(rig.addWebhook()).rejects.toThrow(/20 webhooks, which is the limit/);
    expect(await targets.addWebhook("ada", url, " Slack ")).toMatchObject({ id: added[0].id, format: "slack" });

    const token = await rig.addToken();
    for (let count = 0; count < 32; count++) await rig.subscribe(token);
    await expect(rig.subscribe(token)).rejects.toThrow(/32 subscribed browsers, which is the limit/);
    expect(await runTest(rig)).toHaveLength(52);
  });

  test("credentials in a URL are sent as Basic ones, and only one test runs at a time", async () => {
    const rig = await start();
    const hook = rig.receiver.webhook();
    await rig.notifier.targets.addWebhook("ada", `${hook.url.replace("//", "//me:p%40ss@")}?key=1`, "ntfy");
    const first = runTest(rig);
    await expect(runTest(rig)).rejects.toMatchObject({ reason: "limit" });
    await first;
    expect(hook.received).toMatchObject([
      { path: expect.stringMatching(/\?key=1$/), headers: { authorization: `Basic ${btoa("me:p@ss")}` } },
    ]);
  });

  test("in a cluster, loopback is refused in any form, when adding and at each delivery, unless it is listed", async () => {
    const rig = await start();
    const hook = await rig.addWebhook();
    const at = (host: string) => hook.url.replace("127.0.0.1", host);
    await rig.notifier.targets.addWebhook("ada", at("localhost"), "");
    await rig.lead({ NETCLODE_BACKEND: "kubernetes" });
    const refusal = /is not a public address. The operator can allow its range in NETCLODE_NOTIFICATION_RANGES/;
    for (const host of ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
      await expect(rig.notifier.targets.addWebhook("ada", at(host), ""), host).rejects.toThrow(refusal);
    await expect(rig.subscribe(await rig.addToken())).rejects.toThrow(refusal);
    await tell(rig, "refused");
    const refused = { lastFailure: { message: expect.stringMatching(refusal) } };
    expect(await rig.notifier.targets.list("ada")).toMatchObject([refused, refused]);

    await rig.lead({ NETCLODE_BACKEND: "kubernetes", NETCLODE_NOTIFICATION_RANGES: "127.0.0.0/8, ::1" });
    await tell(rig, "listed");
    expect(hook.messages()).toEqual(["listed", "listed"]);
  });

  test("the first stored formats are still read", async () => {
    const rig = new NotifierRig();
    cpSync(packagePath("tests/fixtures/notifications-1"), join(rig.folder, "records"), { recursive: true });
    const [targets, outbox] = ["targets", "outbox"].map((name) => join(rig.folder, `records/${name}.json`));
    const [stored, storedOutbox] = [targets, outbox].map((path) => JSON.parse(readFileSync(path, "utf8")).records[0]);
    await rig.start();
    expect(rig.notifier.targets.stored("ada")).toEqual(stored.targets);
    expect(rig.outbox()).toEqual(storedOutbox);
    // The subscription's token is not in the fixture.
    expect(await listedIds(rig)).toEqual(["fixturehook1"]);
  });
});

describe("Web Push", () => {
  test("the longest text fits in a push, and each session has a topic of its own", async () => {
    const rig = await start();
    const browser = await rig.subscribe(await rig.addToken());
    const [terminal, message] = ["終".repeat(128), `\ud83d${"語".repeat(299)}`];
    await rig.report([notice("a", { kind: "question", terminal, message })]);
    expect((await browser.nth(1)).json).toEqual({
      title: "api has a question",
      body: `${terminal}: ${message.toWellFormed()}`,
      state: "blocked",
      sessionId: "api",
      terminal,
      needyCount: 1,
    });
    await tell(rig, "b");
    rig.addSession("other");
    await rig.report([notice("c")], "other");
    expect((await browser.nth(3)).json.needyCount).toBe(2);
    const [first, second, third] = browser.received.map(({ headers }) => headers.topic);
    expect(second).toBe(first);
    expect(third).not.toBe(first);
  });

  test.for([404, 410])("a subscription that answers %i is dropped, but a webhook is not", async (status) => {
    const rig = await start();
    const [hook, browser] = [await rig.addWebhook(), await rig.subscribe(await rig.addToken())];
    hook.usualAnswer = status;
    browser.usualAnswer = status;
    await tell(rig, "a");
    expect(browser.received).toHaveLength(1);
    expect(await listedIds(rig)).toEqual([hook.id]);
  });

  test("a browser has one subscription, which ends with its token or with one that it came from", async () => {
    const rig = await start();
    const parent = await rig.addToken();
    const newBrowser = () => rig.addToken({ parentId: parent.id });
    const [phone, revoked, expiring] = [await newBrowser(), await newBrowser(), await newBrowser()];
    const ended = [await rig.subscribe(phone), await rig.subscribe(revoked), await rig.subscribe(expiring)];
    const kept = await rig.subscribe(phone);
    const again = await rig.notifier.targets.addSubscription(phone, kept.url, kept.subscription.keys);
    expect(again.id).toBe(kept.id);

    await rig.tokens.remove(revoked.id);
    await expect.poll(() => rig.notifier.targets.stored("ada")).toHaveLength(2);
    await rig.tokens.update(expiring.id, (token) => ({ ...token, expiresAt: 1 }));
    await tell(rig, "a");
    expect(kept.received).toHaveLength(1);
    expect(ended.flatMap(({ received }) => received)).toEqual([]);
    await rig.tokens.remove(parent.id);
    expect(await listedIds(rig)).toEqual([]);
  });
});
