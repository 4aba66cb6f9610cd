// Each wait ends with a result or a reason, and says what it waits for.
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { agentPid } from "../support/proc.js";

const host = useLocalHost();

function freeze(pid: number) {
  process.kill(pid, "SIGSTOP");
  let isFrozen = true;
  const thaw = () => {
    if (isFrozen) process.kill(pid, "SIGCONT");
    isFrozen = false;
  };
  onTestFinished(thaw);
  return thaw;
}

/** Starts a command, and resolves once it has said `line`. The result waits for its end. */
async function untilItSays(user, args: string[], line: string) {
  const child = user.spawn(args);
  onTestFinished(() => {
    child.kill();
  });
  const ended = Promise.all([new Promise((resolve) => child.on("close", resolve)), text(child.stdout)]);
  let stderr = "";
  child.stderr.on("data", (data) => {
    stderr += data;
  });
  await expect.poll(() => stderr).toContain(line);
  return () => ended;
}

test("a resume that a pause undoes before its watch begins says so", async () => {
  const id = await host.session();
  const other = host.client();
  await other.sessions.pause(id);
  const { proxy, user } = await host.behindProxy();
  // The answer to the resume arrives, and the watch cannot begin until the pause is over.
  let pausing: Promise<unknown>;
  const onProgress = () => {
    if (pausing) return;
    proxy.down();
    pausing = other.sessions.pause(id).then(() => proxy.mend());
  };
  await expect(user.client().sessions.resume(id, { onProgress })).rejects.toMatchObject({
    reason: "conflict",
    message: expect.stringContaining("was paused meanwhile"),
  });
  await pausing;
});

test("an attach that is to keep a pause says so, even if the session was last seen ready", async () => {
  const { sessions, terminals } = host.client();
  const seenReady = await sessions.get(await host.session());
  await sessions.pause(seenReady);
  await expect(terminals.attach(seenReady, { keepPaused: true, onOutput() {} })).rejects.toMatchObject({
    reason: "session-paused",
  });
  expect(await sessions.get(seenReady)).toMatchObject({ status: "paused" });
});

test("a command says when it waits for the agent, and carries on when that answers", async () => {
  const id = await host.session();
  const thaw = freeze(agentPid(host, id));
  const args = ["exec", id, "--no-stdin", "--", "echo", "ran"];
  const ended = await untilItSays(host, args, "Waiting for the session's agent to answer");
  thaw();
  expect(await ended()).toEqual([0, "ran\n"]);
});

test("a command says when it waits for the control plane, or for its own stdin", async () => {
  const thaw = freeze(host.server.status().pid);
  const [ended] = await Promise.all([
    untilItSays(host, ["ls", "--json"], "Waiting for the local control plane to answer"),
    untilItSays(ownLocalHost(), ["login", host.url], "Waiting for the end of stdin"),
  ]);
  thaw();
  expect(await ended()).toEqual([0, "[]\n"]);
});
