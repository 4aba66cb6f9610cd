// Snapshots and forks of a large home, beside `cp -a` of the same home.
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect } from "#clients/sdk/node/index.js";
import { PASSWORD } from "#services/copier/store/empty-repository.js";
import { copierPids, residentMib } from "../support/proc.js";
import { NETCLODE } from "../support/user.js";
import { Driver } from "./driver.js";
import { fillWorkspace, ONE_FILE } from "./large-home.js";
import { elapsedMs, inTurns, report, reportFacts } from "./report.js";
import type { Testbed } from "./testbed.js";

const FILES = 40_000;

const kibOf = (folder: string) => Number.parseInt(execFileSync("du", ["-sk", folder], { encoding: "utf8" }), 10);
const mib = (value: number) => `${Math.round(value)} MiB`;

/** What one contestant has written must not slow the next. */
function settled<Result>(work: () => Promise<Result>) {
  execFileSync("sync");
  return work();
}

async function measure(testbed: Testbed, files: number, sizes: "mixed" | "small", rounds: number) {
  const { host } = testbed;
  const { env } = testbed.users.near;
  const id = await host.ok("sessions", "create");
  const client = connect({ env });
  await fillWorkspace(client, id, files, sizes).finally(() => client.close());
  const home = dirname(host.workspace(id));
  const store = join(home, "../snapshots");
  const copy = join(testbed.home, "copy");
  const changeOneFile = () => appendFileSync(join(host.workspace(id), ONE_FILE), "// changed\n");

  const most = { CLI: 0, "control plane": 0, copier: 0 };
  const server = host.server.status().pid;
  /** Runs the CLI on a terminal, where it shows its progress. */
  const timeCli = async (...args: string[]) => {
    const startedAt = performance.now();
    const driver = new Driver([...NETCLODE, ...args], env);
    let copiers: number[] = [];
    const sampler = setInterval(() => {
      try {
        if (copiers.length === 0) copiers = copierPids(host.home);
        most.CLI = Math.max(most.CLI, residentMib(driver.pid));
        most["control plane"] = Math.max(most["control plane"], residentMib(server));
        most.copier = Math.max(most.copier, ...copiers.map(residentMib));
      } catch {
        copiers = [];
      }
    }, 200);
    const code = await driver.exited.finally(() => clearInterval(sampler));
    if (code !== 0) throw new Error(`netclode ${args.join(" ")} exited with ${code}.`);
    return performance.now() - startedAt;
  };

  const firstMs = await settled(() => timeCli("snapshots", "create", id, "first"));
  const [homeKib, firstKib] = [kibOf(home), kibOf(store)];
  const repository = join(testbed.home, "repository");
  execFileSync("cp", ["-a", join(store, "repository"), repository]);
  const restic = (...args: string[]) =>
    execFileSync("restic", ["--no-cache", "--repo", repository, ...args], {
      cwd: home,
      env: { ...process.env, RESTIC_PASSWORD: PASSWORD },
    });
  const [{ id: parent }] = JSON.parse(`${restic("snapshots", "--json")}`);
  /** A snapshot is on the disk when it ends, but much of a copy is still in memory. */
  const untilOnDisk: number[] = [];
  const samples = await inTurns(rounds, {
    "restic alone": () => settled(() => elapsedMs(async () => restic("backup", "--quiet", "--parent", parent, "."))),
    snapshot() {
      changeOneFile();
      return settled(() => timeCli("snapshots", "create", id));
    },
    async fork() {
      const ms = await settled(() => timeCli("sessions", "create", "--name", "fork", "--fork", id));
      await host.ok("sessions", "delete", "fork");
      return ms;
    },
    async "cp -a"() {
      const ms = await settled(() => elapsedMs(async () => execFileSync("cp", ["-a", home, copy])));
      untilOnDisk.push(ms + (await elapsedMs(async () => execFileSync("sync"))));
      execFileSync("rm", ["-rf", copy]);
      return ms;
    },
  });
  execFileSync("rm", ["-rf", repository]);
  const grownKib = (kibOf(store) - firstKib) / rounds;
  const restoreMs = await settled(() => timeCli("snapshots", "restore", id, "first", "--yes"));

  const what = `a home of ${files.toLocaleString("en")} files and ${mib(homeKib / 1024)}`;
  report(`A snapshot of ${what}, after one change`, "ms", {
    netclode: samples.snapshot,
    "cp -a": samples["cp -a"],
    "cp -a, then sync": untilOnDisk,
    "restic alone": samples["restic alone"],
  });
  report(`A fork of ${what}, until it is ready`, "ms", { netclode: samples.fork, "cp -a": samples["cp -a"] });
  reportFacts(`More on ${what}`, {
    "the first snapshot": `${Math.round(firstMs)} ms, ${mib(firstKib / 1024)}`,
    "disk for each later one": `${Math.round(grownKib)} KiB, ${((100 * grownKib) / firstKib).toFixed(3)}% of the first`,
    "a restore of that one change": `${Math.round(restoreMs)} ms`,
    ...Object.fromEntries(Object.entries(most).map(([name, value]) => [`most memory of the ${name}`, mib(value)])),
  });
  await host.ok("sessions", "delete", id);
}

export const snapshotParts = { snapshots: (testbed: Testbed) => measure(testbed, FILES, "mixed", 5) };

/** It takes minutes, so it runs only when it is named. Small files are the hardest case, and ten times as many fit. */
export async function measureTenfoldHome(testbed: Testbed) {
  for (const files of [FILES, 10 * FILES]) await measure(testbed, files, "small", 3);
}
