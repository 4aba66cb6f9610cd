// `netclode shell` deletes a session only with --rm, and only when its user has left the shell.
import { expect, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

async function expectKept(shell, name: string, code: number) {
  expect(await shell.exited).toBe(code);
  const { id } = await host.client().sessions.get(name);
  expect(shell.text()).toContain(`Return with: netclode shell ${id}`);
  expect(shell.text()).toContain(`Delete it with: netclode sessions delete ${id}`);
}

test("a new session is kept although its shell has yet to open", async () => {
  const { proxy, user } = await host.behindProxy();
  proxy.delayMs = 150;
  const shell = user.onTerminal(["shell", "--name", "unopened"]);
  await shell.waitFor("Created session");
  process.kill(shell.pid, "SIGTERM");
  await expectKept(shell, "unopened", 143);
});

test.each([
  ["paused", 255, (client) => client.sessions.pause("paused")],
  ["hung-up", 129, (client) => client.terminals.close("hung-up")],
  ["killed", 137, (_client, shell) => shell.type("kill -9 $$\r")],
])("--rm keeps a session whose shell was %s", async (name, code, end) => {
  const shell = await host.shell(["--rm", "--name", name]);
  await end(host.client(), shell);
  await expectKept(shell, name, code);
});

test("--rm deletes after an exit that follows Ctrl+C", async () => {
  const shell = await host.shell(["--rm", "--name", "left"]);
  shell.type("exit 130\r");
  expect(await shell.exited).toBe(130);
  await expect(host.client().sessions.get("left")).rejects.toMatchObject({ reason: "session-not-found" });
});
