// What a script does with the CLI of the first release. It must go on working, so only add to it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratchFolder } from "../../suites/cp.js";
import { startForward } from "../../suites/forward.js";
import type { User } from "../../support/user.js";

const SERVER = `require("http").createServer((_, response) => response.end("served"))
  .listen(0, function () { console.log(this.address().port) })`;

/** Uses each command on a session that is running, and leaves it running. */
export async function workIn(user: User, session: string) {
  const script = ["sh", "-c", 'cat; echo "$A in $(basename "$PWD")" >&2; exit 5'];
  expect(await user.run(["exec", session, "--env", "A=b", "--", ...script], { input: "in" })).toMatchObject({
    code: 5,
    stdout: "in",
    stderr: "b in workspace\n",
  });
  expect((await user.run(["exec", session, "--", "no-such-program"])).code).toBe(127);
  expect((await user.run(["exec", session, "--timeout", "1s", "--", "sleep", "60"])).code).toBe(124);

  const { path } = scratchFolder();
  writeFileSync(join(path, "sent"), "there and back");
  await user.ok("cp", join(path, "sent"), `${session}:copy`);
  await user.ok("cp", `${session}:copy`, join(path, "fetched"));
  expect(readFileSync(join(path, "fetched"), "utf8")).toBe("there and back");

  await user.ok("terminals", "send", session, "echo $((6 * 7))", "--enter", "--terminal", "script");
  await expect.poll(() => user.ok("terminals", "peek", session, "--terminal", "script")).toMatch(/^42$/m);
  expect(await user.json("terminals", "list", session)).toContainEqual(
    expect.objectContaining({ name: "script", cols: 80, rows: 24, viewers: 0 }),
  );
  const shell = await user.shell([session, "--terminal", "script"], { cols: 90, rows: 20 });
  expect(shell.text()).toMatch(/^42$/m);
  shell.resize(70, 25);
  await expect.poll(() => shell.run("stty size")).toBe("25 70");
  await shell.detach();
  const again = await user.shell([session, "--terminal", "script"]);
  again.type("exit 3\r");
  expect(await again.exited).toBe(3);

  const start = 'exec 3< <(exec node -e "$1" 2>&1); read -r port <&3; echo "$port $!"';
  const [remote, pid] = (await user.ok("exec", session, "--", "bash", "-c", start, "serve", SERVER)).split(" ");
  const { port, child } = await startForward(user, session, Number(remote));
  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe("served");
  child.kill("SIGINT");
  await user.ok("exec", session, "--", "bash", "-c", `kill ${pid}`);

  expect(await user.ok("doctor", session, "--resolve", "localhost")).not.toContain("FAIL");
}

/** Takes a session and a token through their whole lives. `user` is an admin. */
export async function manage(user: User) {
  const made = await user.json("sessions", "create", "--name", "Script", "--env", "KEPT=yes");
  expect(made).toMatchObject({
    id: expect.stringMatching(/^[a-z0-9]{12}$/),
    name: "Script",
    owner: "admin",
    status: "ready",
    statusReason: "",
    createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
    isolated: true,
    sharesHostNetwork: expect.any(Boolean),
    keepAwakeUntil: null,
  });
  expect(Object.keys(made)).toEqual(expect.arrayContaining(["cpus", "memoryBytes", "diskBytes"]));
  expect(await user.json("ls")).toContainEqual(made);
  expect(await user.json("sessions", "get", made.id.slice(0, 3))).toEqual(made);
  await workIn(user, "script");

  expect(await user.json("sessions", "pause", "script")).toMatchObject({ status: "paused" });
  expect(await user.ok("exec", "script", "--", "sh", "-c", 'echo "$KEPT: $(cat copy)"')).toBe("yes: there and back");
  expect((await user.json("sessions", "keep-awake", "script", "1h")).keepAwakeUntil).toMatch(/Z$/);

  const token = await user.json("tokens", "create", "ci", "--expires", "1d");
  const ci = user.with({ NETCLODE_TOKEN: token.secret });
  expect(await user.json("tokens", "list")).toContainEqual(
    expect.objectContaining({ id: token.id, user: "ci", admin: false, expiresAt: token.expiresAt, parentId: null }),
  );
  expect(await ci.json("ls")).toEqual([]);
  await user.ok("tokens", "revoke", token.id);
  await expect.poll(async () => (await ci.run(["ls"])).code).toBe(1);

  await user.ok("sessions", "delete", "script", "--yes");
  await expect.poll(async () => (await user.run(["sessions", "get", made.id])).code).toBe(1);
  expect((await user.run(["exec", made.id, "--", "true"])).code).toBe(255);
  expect((await user.run(["sessions", "create", "--memory", "4"])).code).toBe(2);
}
