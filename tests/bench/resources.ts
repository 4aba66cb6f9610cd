// Memory and wakeups. These read /proc, and each uses a control plane that has done nothing else.
import { type ChildProcess, fork } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { agentPid, cpuTicks, descriptors, peakResidentMib, residentMib, wakeups } from "../support/proc.js";
import { NETCLODE } from "../support/user.js";
import { Driver } from "./driver.js";
import { writeFloods } from "./floods.js";
import { report, reportFacts } from "./report.js";
import { atPrompt, echoTimes } from "./terminal.js";
import type { Testbed } from "./testbed.js";
import { start, succeeds, writeLarge } from "./transfer.js";

/** A user may have 4,096 calls open, and a session 512 viewers, so 10,000 streams need several of each. */
const CROWD = { users: 4, sessionsOfUser: 5, streamsOfUser: 2_500 };
/** Long enough for several heartbeats of every stream. */
const CROWD_HOLD_MS = 20_000;
const IDLE_VIEWERS = new URL("idle-viewers.ts", import.meta.url);

const mib = (value: number) => `${Math.round(value)} MiB`;

async function freshSession(testbed: Testbed) {
  await testbed.host.server.stop();
  const server = (await testbed.host.server.start()).pid;
  const id = await testbed.host.ok("sessions", "create");
  const shell = () => atPrompt(testbed, () => new Driver([...NETCLODE, "shell", id], testbed.users.near.env));
  return {
    id,
    server,
    agent: agentPid(testbed.host, id),
    shell,
    remove: () => testbed.host.ok("sessions", "delete", id),
  };
}

/** Samples the memory of each of `pids` while `work` runs, and gives the most in its first and second half. */
async function peaks(pids: number[], work: Promise<unknown>) {
  const samples = [];
  const timer = setInterval(() => {
    try {
      samples.push(pids.map(residentMib));
    } catch {
      // One of them has just ended.
    }
  }, 50);
  await work.finally(() => clearInterval(timer));
  const halves = [samples.slice(0, samples.length >> 1), samples.slice(samples.length >> 1)];
  return pids.map((_, at) => halves.map((half) => Math.max(...half.map((sample) => sample[at]))));
}

async function userWithSessions({ host }: Testbed, name: string) {
  const token = await host.ok("tokens", "create", name);
  const sessions = [];
  while (sessions.length < CROWD.sessionsOfUser) sessions.push(await host.remote(token).ok("sessions", "create"));
  return { token, sessions };
}

/** Rejects if the child ends first, as it does when an attach is refused. */
function nextMessage(child: ChildProcess) {
  return new Promise<number>((resolve, reject) => {
    child.once("message", resolve);
    child.once("exit", (code) => reject(new Error(`The viewers' process ended with ${code}.`)));
  });
}

export const resourceParts = {
  async memory(testbed: Testbed) {
    const { id, agent, shell, remove } = await freshSession(testbed);
    const driver = await shell();
    await sleep(1_000);
    const idle = residentMib(agent);
    const floods = writeFloods(testbed.host.workspace(id)).map((file) => `cat ${file}`);
    const [halves] = await peaks([agent], driver.run([...floods, "yes | head -c 10000000", ...floods].join("; ")));
    await sleep(1_000);
    reportFacts("The agent's memory", {
      "idle, with a shell attached": mib(idle),
      "after 210 MB of floods": mib(residentMib(agent)),
      "at most during them": mib(Math.max(...halves)),
    });
    await driver.close();
    await remove();
  },

  async huge(testbed: Testbed) {
    const { id, server, agent, remove } = await freshSession(testbed);
    const huge = join(testbed.home, "huge");
    writeLarge(huge, 2048);
    const commands = {
      "cp in": ["cp", huge, `${id}:huge`],
      "cp out": ["cp", `${id}:huge`, huge],
      "exec cat": ["exec", id, "--", "cat", "huge"],
    };
    for (const [name, args] of Object.entries(commands)) {
      const cli = start(testbed, [...NETCLODE, ...args]);
      const rows = (await peaks([cli.pid, server, agent], succeeds(cli))).map((halves) =>
        halves.map(mib).join(", then "),
      );
      reportFacts(`The most memory in each half of a 2 GiB ${name}`, {
        CLI: rows[0],
        "control plane": rows[1],
        agent: rows[2],
      });
    }
    rmSync(huge);
    await remove();
  },

  async crowd(testbed: Testbed) {
    const { server, shell, remove } = await freshSession(testbed);
    const driver = await shell();
    const alone = await echoTimes(driver, 500);
    const users = [];
    while (users.length < CROWD.users) users.push(await userWithSessions(testbed, `viewer-${users.length}`));
    const sessions = users.flatMap((user) => user.sessions);
    const viewers = [];
    for (const user of users) {
      const args = [testbed.host.url, user.token, `${CROWD.streamsOfUser}`, ...user.sessions];
      const viewer = testbed.keep(fork(IDLE_VIEWERS, args));
      viewers.push(viewer);
      await nextMessage(viewer);
    }
    const streams = (CROWD.users * CROWD.streamsOfUser).toLocaleString("en");
    const startedAt = performance.now();
    const ticksBefore = cpuTicks(server);
    const [halves] = await peaks([server], sleep(CROWD_HOLD_MS));
    const busyPercent = ((cpuTicks(server) - ticksBefore) * 1000) / (performance.now() - startedAt);
    report(`Keystroke echo beside ${streams} attached streams`, "ms", {
      "in the crowd": await echoTimes(driver, 500),
      alone,
    });
    let breaks = 0;
    for (const viewer of viewers) {
      viewer.send("count");
      breaks += await nextMessage(viewer);
    }
    reportFacts(`The control plane, with ${streams} streams on ${sessions.length} agents`, {
      "most memory while they idle": mib(Math.max(...halves)),
      "most memory since its start": mib(peakResidentMib(server)),
      "processor time while they idle": `${Math.round(busyPercent)}% of a core`,
      "file descriptors": `${descriptors(server)}`,
      "streams that broke": `${breaks}`,
    });
    for (const viewer of viewers) viewer.kill();
    await driver.close();
    await testbed.host.ok("sessions", "delete", ...sessions);
    await remove();
  },

  async wakeups(testbed: Testbed) {
    const { server, agent, shell, remove } = await freshSession(testbed);
    await (await shell()).close("\x1d");
    // V8 collects garbage for a while after the last work, and idle connections close after 30 seconds.
    await sleep(45_000);
    const before = [agent, server].map(wakeups);
    await sleep(20_000);
    const [ofAgent, ofServer] = [agent, server].map((pid, at) => `${(wakeups(pid) - before[at]) / 20} a second`);
    reportFacts("Wakeups of all threads, detached and idle", { agent: ofAgent, "control plane": ofServer });
    await remove();
  },
};
