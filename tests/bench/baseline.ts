// This build beside another, such as the last release, whose built clone NETCLODE_BENCH_BASELINE names.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "#clients/sdk/node/index.js";
import { packagePath } from "#lib/host/package-path.js";
import { using } from "../compat/support/builds.js";
import { LocalHost } from "../support/local-host.js";
import { Driver } from "./driver.js";
import { FLOOD_BYTES, writeFloods } from "./floods.js";
import { elapsedMs, inTurns, report } from "./report.js";
import { atPrompt, echoTimes, launch, mapValues } from "./terminal.js";
import type { Testbed } from "./testbed.js";

const SESSIONS = 50;
const RUNNING = 10;
const REPORT = String.raw`printf '\033]7501;state=done:app=codex:msg=QWxsIHRoZSB0ZXN0cyBwYXNzIG5vdw==\a'`;

/** A control plane of the build in `folder`. Every session's program has reported a state. */
async function setUp(testbed: Testbed, host: LocalHost, folder: string) {
  await using({ folder }, host).ok("server", "start");
  const user = using({ folder }, host.remote());
  const client = connect({ env: user.env });
  for (let count = 0; count < SESSIONS; count++) {
    const session = await client.sessions.create();
    await client.terminals.send(session, `${REPORT}\r`);
    await sleep(200);
    if (count >= RUNNING) await client.sessions.pause(session);
  }
  const { id } = await client.sessions.create();
  client.close();
  const floods = writeFloods(host.workspace(id));
  return { id, user, floods, driver: await atPrompt(testbed, () => new Driver([...user.cli, "shell", id], user.env)) };
}

export async function measureBesideBaseline(testbed: Testbed) {
  const folder = process.env.NETCLODE_BENCH_BASELINE;
  if (!folder) throw new Error("Set NETCLODE_BENCH_BASELINE to a built clone of the commit to compare with.");
  const hosts = [new LocalHost(), new LocalHost()];
  try {
    const builds = {
      netclode: await setUp(testbed, hosts[0], packagePath()),
      baseline: await setUp(testbed, hosts[1], folder),
    };
    const compare = (rounds: number, measure) =>
      inTurns(
        rounds,
        mapValues(builds, (build) => () => measure(build)),
      );
    report(
      `netclode ls, of ${SESSIONS + 1} sessions`,
      "ms",
      await compare(61, ({ user }) => elapsedMs(() => user.ok("ls"))),
    );
    const shell =
      ({ user }, ...args: string[]) =>
      () =>
        new Driver([...user.cli, "shell", ...args], user.env);
    report(
      "Launch to prompt, running session",
      "ms",
      await compare(31, (build) => launch(shell(build, build.id, "-t", "new"))),
    );
    report("Launch to prompt, new session", "ms", await compare(21, (build) => launch(shell(build, "--rm"))));
    report("Keystroke echo", "ms", await compare(9, ({ driver }) => echoTimes(driver, 100)));
    for (const file of builds.netclode.floods) {
      const rate = async ({ driver }) => {
        await sleep(500);
        return FLOOD_BYTES / 1000 / (await driver.run(`cat ${file}`));
      };
      report(`cat of 50 MB, ${file}`, "MB/s", await compare(15, rate));
    }
    for (const { driver } of Object.values(builds)) await driver.close();
  } finally {
    for (const host of hosts) await host.dispose();
  }
}
