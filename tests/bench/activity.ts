// How soon a program's report is known, and what following many agents costs.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { connect } from "#clients/sdk/node/index.js";
import { packagePath } from "#lib/host/package-path.js";
import { LocalHost } from "../support/local-host.js";
import { residentMib } from "../support/proc.js";
import { until } from "../support/until.js";
import type { User } from "../support/user.js";
import { report, reportFacts } from "./report.js";
import type { Testbed } from "./testbed.js";

/** After each line of input it works for long enough that a `wait` has started. Its report's message is the time. */
const TURNS = String.raw`while read -r; do
  printf '\033]7501;state=working\a'; sleep 1.5
  printf '\033]7501;state=done:msg=%s\a' "$(date +%s%3N | tr -d '\n' | base64)"
done`;

/** The sandbox must share this machine's clock. */
export async function measureWait(user: User) {
  const client = connect({ env: user.env });
  const session = await client.sessions.create();
  await client.terminals.start(session, { command: ["bash", "-c", TURNS] });
  const times = [];
  for (let round = 0; round < 21; round++) {
    await client.terminals.send(session, "\r");
    const { activity } = await user.json("wait", session.id);
    times.push(Date.now() - Number(activity.message));
  }
  report("From a program's report until `netclode wait` has exited", "ms", { netclode: times });
  reportFacts("The slowest of those", { netclode: `${Math.max(...times)} ms` });
  await client.sessions.delete(session);
  client.close();
}

/** It is bundled as the real control plane is, since a TypeScript loader would add to its memory. */
async function startManySessions(testbed: Testbed, host: LocalHost) {
  const outfile = packagePath(".releases/bench/many-sessions.js");
  await build({
    entryPoints: [packagePath("tests/bench/many-sessions.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  });
  const [started] = await once(testbed.keep(fork(outfile, [host.home], { execArgv: [] })), "message");
  return started;
}

export const activityParts = {
  wait: (testbed: Testbed) => measureWait(testbed.users.near),

  async events(testbed: Testbed) {
    const host = new LocalHost();
    try {
      const ids = [];
      while (ids.length < 10) ids.push(await host.ok("sessions", "create"));
      for (const id of ids)
        await host.ok("terminals", "start", id, "--", "bash", "-c", TURNS.replace("read -r", "sleep 20"));
      await host.server.stop();
      const { url, pid } = await startManySessions(testbed, host);
      const client = connect({ url, token: host.adminToken });
      const haveAllReported = async () => {
        const sessions = await client.sessions.list();
        return sessions.length === 1000 && sessions.every(({ activity }) => activity?.app === null);
      };
      const samples = [];
      const sampling = setInterval(() => samples.push(residentMib(pid)), 100);
      await until(haveAllReported, { interval: 2_000 });
      await sleep(45_000);
      clearInterval(sampling);
      client.close();
      reportFacts("The leader's memory, following 1,000 event streams from ten agents", {
        "at most, over three turns of each": `${Math.round(Math.max(...samples))} MiB`,
      });
      process.kill(pid);
    } finally {
      await host.dispose();
    }
  },
};
