// An agent that is there but does not answer. The waits are the real ones, so they all run at once.
import { expect, onTestFinished, test, vi } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { agentPid } from "../support/proc.js";

const host = useLocalHost();

test("every wait for a frozen agent says so, can be left, and ends with a reason", async () => {
  const id = await host.session({ name: "frozen" });
  const [staying, leaving] = await Promise.all([host.shell([id]), host.shell([id, "--terminal", "other"])]);
  const agent = agentPid(host, id);
  process.kill(agent, "SIGSTOP");
  onTestFinished(() => {
    process.kill(agent, "SIGCONT");
  });

  const [interrupted, detached, patient] = ["a", "b", "c"].map((name) => host.onTerminal(["shell", id, "-t", name]));
  // Setting the clock forward makes each of its tries end at the next heartbeat.
  const onSilence = () => vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => {
    vi.useRealTimers();
  });
  const givenUp = host
    .client()
    .terminals.attach(id, { onOutput() {}, onSilence })
    .catch((error) => error);
  const timedOut = host.run(["exec", id, "--timeout", "1s", "--", "true"]);
  const doctor = host.run(["doctor", id]);
  for (const shell of [interrupted, detached, patient])
    await shell.waitFor(/does not answer.*netclode sessions pause frozen/);
  interrupted.type("\x03");
  expect(await interrupted.exited).toBe(130);
  detached.type("ls");
  await detached.detach();
  expect(detached.text()).toContain("2 bytes of input");
  patient.type("echo ahead$((1+1))\r");
  expect(await timedOut).toMatchObject({ code: 124, stderr: expect.stringContaining("may not have started") });

  for (const shell of [staying, leaving]) await shell.waitFor("A pause may help. Ctrl+] detaches.");
  await leaving.detach();
  expect(leaving.text()).toContain("netclode sessions pause frozen");
  expect(await givenUp).toMatchObject({ reason: "unavailable", message: expect.stringContaining("sessions pause") });

  process.kill(agent, "SIGCONT");
  await patient.waitFor("\nahead2\n");
  await expect.poll(() => staying.screen()).not.toContain("silent");
  expect((await doctor).stderr).toMatch(/Waiting for the session's agent/);
});
