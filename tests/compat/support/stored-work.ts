// What people leave behind with a release, and the checks that it is whole after an upgrade.
import { expect } from "vitest";
import type { User } from "../../support/user.js";
import { workIn } from "./cli-script.js";

const FILL_HOME = `git init -q origin && git -C origin -c user.name=a -c user.email=a@example.com commit -qm one --allow-empty
mkdir -p 'a folder/é' && head -c 300000 /dev/urandom >'a folder/é/random' && ln -s 'a folder' link
install -m 600 /dev/null private && install -m 755 /bin/true ~/.local/bin/tool
echo 'export FROM_PROFILE=mine' >>~/.profile
printf '#!/bin/sh\\necho started >>~/starts\\n' >~/.netclode/on-start && chmod +x ~/.netclode/on-start`;

const DESCRIBE_HOME = `cd; echo "$KEPT $FROM_PROFILE"; set -- workspace .profile .bashrc .local/bin/tool .netclode/on-start
find "$@" -printf '%p %y %m %l\\n' | sort; find "$@" -type f -print0 | sort -z | xargs -0 sha256sum`;

const sh = (user: User, session: string, script: string) => user.ok("exec", session, "--", "bash", "-ec", script);
export const describeHome = (user: User, session: string) => sh(user, session, DESCRIBE_HOME);

/** Leaves a running session with a client attached, another user's paused one, and three kinds of token. */
export async function leaveWork(admin: User) {
  const token = await admin.json("tokens", "create", "ada", "--expires", "30d");
  const revoked = await admin.json("tokens", "create", "gone");
  await admin.ok("tokens", "revoke", revoked.id);
  const ada = admin.with({ NETCLODE_TOKEN: token.secret });
  const { code } = await ada.client().tokens.createSignInCode();
  const browser = await admin.with({ NETCLODE_TOKEN: code }).client().tokens.redeemSignInCode();

  const homes = {};
  for (const [owner, name] of [
    [admin, "running"],
    [ada, "paused"],
  ]) {
    await owner.ok("sessions", "create", "--name", name, "--env", "KEPT=a 'b' é");
    await sh(owner, name, FILL_HOME);
    homes[name] = await describeHome(owner, name);
    expect(homes[name]).toMatch(/^a 'b' é mine\n/);
  }
  await admin.ok("sessions", "keep-awake", "running", "2d");
  await ada.ok("sessions", "pause", "paused");
  const shell = await admin.shell(["running"]);
  await shell.run("REMEMBERED=$RANDOM$RANDOM");
  const identity = await shell.run("echo $$ $REMEMBERED");
  const [sessions, tokens] = [await admin.json("ls"), await admin.json("tokens", "list")];
  return { token, revoked, browser, homes, shell, identity, sessions, tokens };
}

/** `admin` uses today's CLI, and the control plane has been upgraded. */
export async function expectWorkIsWhole(admin: User, left: Awaited<ReturnType<typeof leaveWork>>) {
  const as = ({ secret }) => admin.with({ NETCLODE_TOKEN: secret });
  expect(await admin.json("ls")).toMatchObject(left.sessions);
  expect(await admin.json("tokens", "list")).toMatchObject(left.tokens);
  expect(await as(left.browser).json("ls")).toMatchObject([{ name: "paused", status: "paused" }]);
  expect((await as(left.revoked).run(["ls"])).code).toBe(1);

  // The release's client has reconnected by itself, to the same shell in the release's agent.
  left.shell.type("echo again $$ $REMEMBERED\r");
  await left.shell.waitFor(`again ${left.identity}`);
  await left.shell.detach();
  const shell = await admin.shell(["running"]);
  expect(shell.text()).toContain(`again ${left.identity}`);
  expect(await describeHome(admin, "running")).toBe(left.homes.running);

  const ada = as(left.token);
  expect(await describeHome(ada, "paused")).toBe(left.homes.paused);
  await expect.poll(() => sh(ada, "paused", "cat ~/starts")).toBe("started");

  await workIn(admin, "running");
  expect(await shell.run("echo $$ $REMEMBERED")).toBe(left.identity);
  await shell.detach();
  await sh(admin, "running", "rm copy");
  await admin.ok("sessions", "pause", "running");
  expect(await describeHome(admin, "running")).toBe(left.homes.running);

  await admin.ok("tokens", "revoke", left.token.id);
  await expect.poll(async () => (await as(left.browser).run(["ls"])).code).toBe(1);
}
