// Every RPC and every route of a preview, against every kind of caller. It runs on every backend.
import { once } from "node:events";
import { expect, test } from "vitest";
import { sleep } from "#lib/base/waiting.js";
import { ServerReflection } from "#proto/grpc/reflection/v1/reflection_pb.js";
import { ServerReflection as AlphaReflection } from "#proto/grpc/reflection/v1alpha/reflection_pb.js";
import { newColleague, tokenOfLink } from "../support/colleague.js";
import { PreviewClient, webApp } from "../support/preview-client.js";
import { ALL_METHODS, rawApi } from "../support/raw-api.js";
import { serveIn } from "../support/shared-session.js";
import type { User } from "../support/user.js";

const OWNERS = ["owner", "admin"];
const WORKERS = [...OWNERS, "worker", "scoped token"];
const WATCHERS = [...WORKERS, "watcher", "link", "read-only token"];
/** Their tokens work, but they have no way into the session. */
const OUTSIDERS = ["stranger", "token for another session", "expired share", "unshared"];
const NOBODIES = ["expired", "revoked", "wrong token", "no token"];
const SIGNED_IN = [...WATCHERS, ...OUTSIDERS];
const ACCOUNTS = SIGNED_IN.filter((caller) => caller !== "link");
const USERS = ACCOUNTS.filter((caller) => !caller.includes("token"));

const words = (text: string) => text.trim().split(/\s+/);

/** Who may call each method that names a session. This does not go by the actions in the .proto files. */
const ON_A_SESSION = [
  [WATCHERS, words("GetSession RefreshSession WatchSessions Attach ListTerminals PeekTerminal")],
  [
    WORKERS,
    words(`
      SetUpTerminal SendToTerminal PasteToTerminal Notify CloseTerminal Exec StopExec Serve CarryTyping
      RunJob ListJobs WatchJob StopJob DeleteJob ListVariables GetNetwork GetNetworkLog
      GetFile PutFile Download Upload UploadPicture ListFolder ReadFile FindFiles UploadFile CarryFiles
      ListProjects ImportProject SetAuthor DiffProject ReviewProject RevertFile ExportWork MarkPulled GetUnpulledWork
      CreateSnapshot ListSnapshots DiffSnapshot CompareSnapshot RestoreSnapshot
      Dial Hold ListPorts WatchPorts CarryPorts CreatePreviewLink ListPublicPreviews ResumeSession KeepAwake`),
  ],
  [
    OWNERS,
    words(`
      DeleteSession DeleteSnapshot ChangeNetwork ChangeVariables MakePreviewPublic MakePreviewPrivate
      ShareSession CreateWatchLink ListShares UnshareSession`),
  ],
  // These go last. The two checks take seconds on a session that runs.
  [WORKERS, ["PauseSession"]],
  [WORKERS, words("CheckPolicy ExplainDnsFailure")],
];

const WITHOUT_A_SESSION = [
  [[...SIGNED_IN, ...NOBODIES], words("DescribeSignOn BeginSignOn FinishSignOn")],
  [SIGNED_IN, words("GetCaller CheckStorage ListSessions ServerReflectionInfo")],
  [ACCOUNTS, words("CreateToken ListTokens CreateSignInCode")],
  [
    USERS,
    words(`
      CreateSession SetSecret ListSecrets DeleteSecret AddWebhook GetPushKey AddPushSubscription
      ListNotificationTargets TestNotificationTargets RemoveNotificationTarget`),
  ],
  // The token to revoke is not the caller's own.
  [["admin"], words("ReadAudit RevokeToken")],
];
/** These take a sign-in code, and no token. */
const WITH_A_CODE = words("DescribeSignInCode RedeemSignInCode");

/** What keeps an allowed call from changing anything, or lets it get as far as the agent. */
const REQUESTS = {
  Attach: { frame: { case: "open", value: {} } },
  CloseTerminal: { terminal: "none" },
  CreateSession: { name: "?" },
  CreateSnapshot: { name: "?" },
  CreateToken: { session: "", user: "?" },
  CreateWatchLink: { terminal: "?" },
  DeleteSession: { onlyIfNeverReady: true },
};

const REFUSALS = ["unauthenticated", "forbidden", "session-not-found"];
const METHODS = [...ALL_METHODS, ...ServerReflection.methods, ...AlphaReflection.methods];

/** The admin's environment must have NETCLODE_URL. */
export function permissionsSuite(getAdmin: () => User) {
  /** A session, and a token for each kind of caller. Whoever ever may, has a preview's cookie and an unused link. */
  async function setUp() {
    const admin = getAdmin();
    const as = (token: string) => admin.with({ NETCLODE_TOKEN: token }).client();
    const { name: ownerName, secret, user } = await newColleague(admin, "owner");
    const owner = user.client();
    const [session, other] = await Promise.all([user.session(), user.session({ wait: false })]);
    const port = await serveIn(user, session, webApp());
    await owner.terminals.start(session);

    const tokens = {
      owner: secret,
      admin: admin.env.NETCLODE_TOKEN,
      "no token": "",
      "wrong token": secret.replace(/.$/, (last) => (last === "0" ? "1" : "0")),
    };
    const browsers = {};
    const openPreview = async (caller: string) => {
      const link = async () =>
        (await as(tokens[caller]).previews.link(session, port, { pageUrl: "http://localhost:7000" })).url;
      browsers[caller] = {
        browser: await new PreviewClient(await link(), admin.env.NETCLODE_URL).signIn(),
        unused: await link(),
      };
    };
    const asWorker = async (caller: string, then = async (_colleague) => {}) => {
      const colleague = await newColleague(admin, caller.replace(" ", "-"));
      tokens[caller] = colleague.secret;
      await owner.shares.add(session, colleague.name);
      await openPreview(caller);
      await then(colleague);
    };
    const made = async (caller: string, options) => {
      tokens[caller] = (await owner.tokens.create(ownerName, options)).secret;
    };
    // A token's expiry cannot be moved, so on a busy machine this tries again with a longer one.
    const expiring = async (seconds = 2) => {
      await made("expired", { expiresIn: `${seconds}s` });
      await openPreview("expired").then(
        () => sleep(seconds * 1000),
        (error) => (seconds < 30 ? expiring(seconds * 2) : Promise.reject(error)),
      );
    };
    await Promise.all([
      ...OWNERS.map(openPreview),
      asWorker("worker"),
      asWorker("watcher", ({ name }) => owner.shares.add(session, name, { readOnly: true })),
      asWorker("unshared", ({ name }) => owner.shares.remove(session, name)),
      asWorker("expired share", ({ name }) =>
        owner.shares.add(session, name, { expiresIn: "1s" }).then(() => sleep(1000)),
      ),
      asWorker("revoked", ({ tokenId }) => admin.client().tokens.revoke(tokenId)),
      expiring(),
      made("scoped token", { session }).then(() => openPreview("scoped token")),
      made("read-only token", { session, readOnly: true }),
      made("token for another session", { session: other }),
    ]);
    tokens.stranger = (await newColleague(admin, "stranger")).secret;
    tokens.link = tokenOfLink((await owner.shares.createLink(session)).url);
    return { session, tokens, browsers };
  }

  test("every RPC and preview route lets in exactly the callers that the table names", async () => {
    const url = getAdmin().env.NETCLODE_URL;
    const { session, tokens, browsers } = await setUp();
    const callers = [...SIGNED_IN, ...NOBODIES];
    expect(Object.keys(tokens).sort()).toEqual(callers.toSorted());
    const apis = Object.fromEntries(callers.map((caller) => [caller, rawApi(url, tokens[caller])]));
    const forEachCaller = async (get) =>
      Object.fromEntries(await Promise.all(callers.map(async (caller) => [caller, await get(caller)])));

    const routes = {
      app: async ({ browser }, headers) => (await browser.status("/", { headers })) === 200,
      state: async ({ browser }, headers) => (await browser.fetch("/__netclode/state", { headers })).body === "null",
      async webSocket({ browser }, headers) {
        const socket = browser.webSocket("/", headers);
        return once(socket, "open")
          .then(
            () => true,
            () => false,
          )
          .finally(() => socket.terminate());
      },
      link: async ({ unused }, headers) => {
        const fresh = new PreviewClient(unused, url);
        return (await fresh.status(unused.slice(fresh.origin.length), { headers })) === 303;
      },
    };
    const spent = browsers.owner.browser.link;
    for (const [route, isLetIn] of Object.entries(routes)) {
      const visit = (caller: string) =>
        isLetIn(browsers[caller] ?? { browser: new PreviewClient(spent, url), unused: spent }, {
          authorization: `Bearer ${tokens[caller]}`,
        });
      expect(await forEachCaller(visit), route).toEqual(await forEachCaller((caller) => WORKERS.includes(caller)));
    }

    const untested = new Set(METHODS);
    async function check(name: string, request: object, expected: (caller: string) => string) {
      const methods = METHODS.filter((method) => method.name === name);
      expect(methods, name).not.toEqual([]);
      for (const method of methods) {
        const outcomes = await forEachCaller(async (caller) => {
          const outcome = await apis[caller].firstOutcome(method, { ...request, ...REQUESTS[name] });
          expect(["internal", "unavailable"], `${name} by ${caller}`).not.toContain(outcome);
          return REFUSALS.includes(outcome) ? outcome : "let in";
        });
        expect(outcomes, name).toEqual(await forEachCaller(expected));
        untested.delete(method);
      }
    }
    const refusalOf = (caller: string) => (NOBODIES.includes(caller) ? "unauthenticated" : "forbidden");
    const only = (allowed: string[]) => (caller: string) => (allowed.includes(caller) ? "let in" : refusalOf(caller));
    const hidingFromOutsiders = (allowed: string[]) => (caller: string) =>
      OUTSIDERS.includes(caller) ? "session-not-found" : only(allowed)(caller);

    for (const [allowed, names] of WITHOUT_A_SESSION)
      await Promise.all(names.map((name) => check(name, {}, only(allowed))));
    for (const name of WITH_A_CODE) await check(name, {}, () => "unauthenticated");
    await check("CreateSession", { fork: { session } }, (caller) =>
      (USERS.includes(caller) ? hidingFromOutsiders(OWNERS) : only([]))(caller),
    );
    for (const [allowed, names] of ON_A_SESSION) {
      await Promise.all(names.map((name) => check(name, { session }, hidingFromOutsiders(allowed))));
    }
    // The rest are not served at all. A new method is found here until it has a row.
    for (const method of untested)
      expect(await apis.admin.firstOutcome(method, { session }), method.name).toBe("unsupported");
  });
}
