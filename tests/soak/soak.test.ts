// `npm run soak`: CLIs type and print numbered lines while connections are cut and stalled and the control plane is
// killed. SOAK_SECONDS, SOAK_SESSIONS and SOAK_SEED change the run.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ownLocalHost } from "../support/local-host.js";
import { agentPid, descriptors, residentMib } from "../support/proc.js";

const SECONDS = Number(process.env.SOAK_SECONDS ?? 600);
const SESSIONS = Number(process.env.SOAK_SESSIONS ?? 20);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const TICK_MS = 100;
const PADDING = "=".repeat(40);
/** Per tick, out of 1,000. A stall lasts until both ends notice, which takes 15 seconds. */
const ODDS = { cut: 100, stall: 15, kill: 8 };

/** Prints a counter, and repeats what is typed. At "end" it says how far the counter got. */
const PROGRAM = `stty -echo; exec 3<> <(:)
(until [[ -e stop ]]; do echo "out $((++count)) ${PADDING}"; read -rt 0.1 -u 3; done; echo "total $count") &
while read -r line; [[ $line != end ]]; do echo "in $line"; done
touch stop; wait $!; sleep 600`;

/** Compares the numbered lines that arrived with 1 to `count`. */
function compareLines(text: string, word: string, count: number) {
  const seen = [...text.matchAll(new RegExp(`^${word} (\\d+) ${PADDING}$`, "gm"))].map(([, number]) => Number(number));
  const bytesOf = (number: number) => `${word} ${number} ${PADDING}\n`.length;
  const times = new Map<number, number>();
  for (const number of seen) times.set(number, (times.get(number) ?? 0) + 1);
  const result = {
    bytes: 0,
    lost: 0,
    repeated: 0,
    reordered: seen.filter((number, at) => number < seen[at - 1]).length,
  };
  for (let number = 1; number <= count; number++) {
    result.bytes += bytesOf(number);
    result.lost += times.has(number) ? 0 : bytesOf(number);
    result.repeated += Math.max(0, (times.get(number) ?? 0) - 1) * bytesOf(number);
  }
  return result;
}

/** `roll` is from 0 to 999. With `mustKill` it is ignored, so that even a short run has a kill. */
function chooseFault(roll: number, mustKill: boolean) {
  if (mustKill || roll >= 1000 - ODDS.kill) return "kill";
  if (roll < ODDS.cut) return "cut";
  if (roll < ODDS.cut + ODDS.stall) return "stall";
  return undefined;
}

test(`${SESSIONS} sessions lose and repeat nothing in ${SECONDS} s of faults (seed ${SEED})`, async () => {
  const host = ownLocalHost();
  await host.server.start();
  const viewers = [];
  while (viewers.length < SESSIONS) {
    const id = await host.session();
    const { proxy, user } = await host.behindProxy();
    writeFileSync(join(host.workspace(id), "program"), PROGRAM);
    const shell = await user.shell([id]);
    shell.emulator.options.scrollback = (2.5 * SECONDS * 1000) / TICK_MS + 5_000;
    shell.type("bash program\r");
    await shell.waitFor("out ");
    viewers.push({ id, proxy, shell });
  }
  const measure = () => {
    const mean = (pids, read) => Number((pids.reduce((sum, pid) => sum + read(pid), 0) / pids.length).toFixed(1));
    const programs = {
      CLI: viewers.map(({ shell }) => shell.pid),
      agent: viewers.map(({ id }) => agentPid(host, id)),
      "control plane": [host.server.status().pid],
    };
    return Object.entries(programs).map(([program, pids]) => ({
      program,
      mib: mean(pids, residentMib),
      descriptors: mean(pids, descriptors),
    }));
  };
  const atStart = measure();

  const ticks = (SECONDS * 1000) / TICK_MS;
  const rolls = fc.sample(fc.noBias(fc.tuple(fc.nat(999), fc.nat(SESSIONS - 1))), { seed: SEED, numRuns: ticks });
  const faults = { cut: 0, stall: 0, kill: 0 };
  let restarted: Promise<unknown> = Promise.resolve();
  let halfway = atStart;
  for (const [tick, [roll, victim]] of rolls.entries()) {
    for (const { shell } of viewers) shell.type(`${tick + 1} ${PADDING}\r`);
    const { proxy } = viewers[victim];
    const fault = chooseFault(roll, tick === ticks >> 2);
    if (fault === "kill") restarted = restarted.then(() => host.killServer()).then(() => host.server.start());
    else if (fault) proxy[fault]();
    proxy.mend();
    if (fault) faults[fault]++;
    if (tick === ticks >> 1) halfway = await restarted.then(measure);
    await sleep(TICK_MS);
  }
  await restarted;

  const totals = { bytes: 0, lost: 0, repeated: 0, reordered: 0 };
  for (const { shell } of viewers) shell.type("end\r");
  for (const { shell } of viewers) {
    await shell.waitFor(/total \d+/);
    const text = shell.text();
    for (const result of [
      compareLines(text, "in", ticks),
      compareLines(text, "out", Number(/total (\d+)/.exec(text)[1])),
    ]) {
      for (const key of Object.keys(totals)) totals[key] += result[key];
    }
  }
  // A stalled connection never closes, so the control plane would hold its end for another minute.
  for (const { proxy } of viewers) proxy.cut();
  const client = host.client();
  for (const { id } of viewers) await expect.poll(() => client.terminals.list(id)).toMatchObject([{ viewers: 1 }]);
  const atEnd = measure();

  console.log(`\n${faults.cut} cuts, ${faults.stall} stalls and ${faults.kill} kills of the control plane`);
  console.log(
    `${totals.bytes} bytes: ${totals.lost} lost, ${totals.repeated} repeated, ${totals.reordered} lines out of order`,
  );
  console.table(
    atStart.map(({ program }, row) => {
      const series = (key) => [atStart, halfway, atEnd].map((sample) => sample[row][key]).join(" > ");
      return { program, "mean MiB (start > halfway > end)": series("mib"), "mean descriptors": series("descriptors") };
    }),
  );
  expect(totals).toMatchObject({ lost: 0, repeated: 0, reordered: 0 });
  for (const row of [0, 1])
    expect(atEnd[row].descriptors, atEnd[row].program).toBeLessThan(atStart[row].descriptors + 2);
});
