import { join } from "node:path";
import { expect, test } from "vitest";
import { Action } from "#proto/netclode/v1/access_pb.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { auditRuleOf } from "#services/control-plane/audit/audited-methods.js";
import { actionOf, isAllowed, requireAllowed } from "#services/control-plane/auth/permissions.js";
import { principalOf } from "#services/control-plane/auth/principal.js";
import { permissionsSuite } from "../suites/permissions.js";
import { sharingSuite } from "../suites/sharing.js";
import { newColleague } from "../support/colleague.js";
import { laptopOf, NEW_APP } from "../support/laptop.js";
import { useLocalHost } from "../support/local-host.js";
import { ALL_METHODS, INNER_SERVICES } from "../support/raw-api.js";

// The audit trail is written whatever the level is.
const host = useLocalHost({ NETCLODE_AUTO_SNAPSHOTS: "0", NETCLODE_LOG_LEVEL: "error" });

permissionsSuite(() => host.remote());
sharingSuite(
  () => host.remote(),
  async () => [host.url],
  async () => host.log(),
);

test("a colleague's pull has a branch of its own, and the owner's work still counts as unpulled", async () => {
  const [ada, bob] = await Promise.all(["ada", "bob"].map((name) => newColleague(host.remote(), name)));
  const laptop = laptopOf(ada.user);
  laptop.sh(`${NEW_APP}; git clone -q . ../bobs`);
  const session = await laptop.create(["--from", "app", "--name", "fix"]);
  await session.sh("echo more >>a");
  await ada.user.client().shares.add(session.id, bob.name);
  const pulled = await laptop.user
    .with(bob.user.env)
    .run(["pull", `${ada.name}/fix`], { cwd: join(laptop.path, "bobs") });
  expect(pulled).toMatchObject({ code: 0, stdout: `netclode/${ada.name}-fix\n` });
  expect(await session.unpulled()).toMatchObject({ projects: ["app"] });
});

const ACTIONS = Object.values(Action).filter((value) => typeof value === "number" && value !== Action.UNSPECIFIED);
const principal = (kind, admin) => principalOf({ id: "id", hash: "", kind, user: "ada", admin, createdAt: 0 });

test("each method declares an action, and has a name of its own, by which the audit trail knows it", () => {
  for (const method of ALL_METHODS) {
    expect(ACTIONS, method.name).toContain(actionOf(method));
    expect(actionOf(method) === Action.CONTROL_AGENT, method.name).toBe(INNER_SERVICES.includes(method.parent.name));
  }
  const names = ALL_METHODS.filter(({ parent }) => !INNER_SERVICES.includes(parent.name)).map(({ name }) => name);
  expect(names).toEqual([...new Set(names)]);
  const changing = ALL_METHODS.filter((method) =>
    [Action.MANAGE, Action.UNDO, Action.MANAGE_SECRETS].includes(actionOf(method)),
  );
  const unaudited = changing.filter((method) => auditRuleOf(method).lines !== "each").map(({ name }) => name);
  expect(unaudited).toEqual(["ListSecrets", "ListShares"]);
});

test("no token allows a method that declares no action, or one of the agent's own", () => {
  const { getSession } = SessionService.method;
  const undeclared = { ...getSession, proto: { ...getSession.proto, options: undefined } };
  for (const caller of [principal("token", false), principal("token", true), principal("sign-in-code", true)]) {
    expect(() => requireAllowed({ principal: caller, action: actionOf(undeclared) })).toThrow(/declares no action/);
    expect(isAllowed(caller, Action.CONTROL_AGENT)).toBe(false);
  }
});

test("an admin's sign-in code can only sign in, and nothing else can", () => {
  expect(ACTIONS.filter((action) => isAllowed(principal("sign-in-code", true), action))).toEqual([Action.SIGN_IN]);
  expect(isAllowed(principal("token", true), Action.SIGN_IN)).toBe(false);
});
