// `npm run soak`: CLIs type and print numbered lines while connections are cut and stalled and the control plane is
// killed. All have prediction on, and some type key by key into a line editor, where it draws guesses. SOAK_SECONDS,
// SOAK_SESSIONS and SOAK_SEED change the run.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_SCROLLBACK_LINES } from "#proto/limits.js";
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

/** One session in this many has a second terminal, with a line editor. */
const SESSIONS_PER_TYPIST = 4;
/**
 * Keys that pile up in a stall may arrive between two `read`s. The kernel then echoes them before the prompt, and
 * without `-icanon` it would take a Backspace for itself.
 */
const EDITOR = "stty -icanon; clear; while read -erp '> '; do :; done";
/** What is typed there again and again, a key at each tick, and the row that it leaves. */
const KEYS = [..."the quick 日本 fix", "\x7f", "\x7f", ..."ox jmps", ...Array(3).fill("\x1b[D"), "u", "\r"];
const TYPED_ROW = "> the quick 日本 fox jumps";
/** Memory is measured at the start, and after each of this many parts of the run. */
const PARTS = 10;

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

/** No more rows than an agent keeps. */
const lastRows = (text: string) => text.trimEnd().split("\n").slice(-MAX_SCROLLBACK_LINES);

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
  const typists = [];
  while (viewers.length < SESSIONS) {
    const id = await host.session();
    const { proxy, user } = await host.behindProxy();
    writeFileSync(join(host.workspace(id), "program"), PROGRAM);
    const shell = await user.shell([id, "--predict", "always"]);
    shell.emulator.options.scrollback = (2.5 * SECONDS * 1000) / TICK_MS + 5_000;
    shell.type("bash program\r");
    await shell.waitFor("out ");
    viewers.push({ id, proxy, shell });
    if (viewers.length % SESSIONS_PER_TYPIST !== 1) continue;
    proxy.delayMs = 100;
    const typist = await user.shell([id, "--terminal", "editor"]);
    typist.type(`${EDITOR}\r`);
    await typist.waitFor(/^>$/);
    typists.push({ id, typist });
  }
  const measure = () => {
    const mean = (pids, read) => Number((pids.reduce((sum, pid) => sum + read(pid), 0) / pids.length).toFixed(1));
    const programs = {
      CLI: viewers.map(({ shell }) => shell.pid),
      "CLI that guesses": typists.map(({ typist }) => typist.pid),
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
  const samples = [atStart];
  for (const [tick, [roll, victim]] of rolls.entries()) {
    for (const { shell } of viewers) shell.type(`${tick + 1} ${PADDING}\r`);
    for (const { typist } of typists) typist.type(KEYS[tick % KEYS.length]);
    const { proxy } = viewers[victim];
    const fault = chooseFault(roll, tick === ticks >> 2);
    if (fault === "kill") restarted = restarted.then(() => host.killServer()).then(() => host.server.start());
    else if (fault) proxy[fault]();
    proxy.mend();
    if (fault) faults[fault]++;
    if (tick > 0 && tick % (ticks / PARTS) === 0) samples.push(await restarted.then(measure));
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
  const typedRows = Math.ceil(ticks / KEYS.length);
  const client = host.client();
  for (const { id, typist } of typists) {
    for (let tick = ticks; tick < typedRows * KEYS.length; tick++) typist.type(KEYS[tick % KEYS.length]);
    await expect.poll(() => typist.text().split(`${TYPED_ROW}\n`).length - 1).toBe(typedRows);
    // The agent's own screen has seen no guess.
    const unguessed = await client.terminals.peek(id, { terminal: "editor", scrollback: MAX_SCROLLBACK_LINES });
    await expect.poll(() => lastRows(typist.text())).toEqual(lastRows(unguessed));
  }
  // Only a guess is underlined.
  const guesses = typists.reduce((sum, { typist }) => sum + typist.raw.split("\x1b[0;4m").length - 1, 0);
  // A stalled connection never closes, so the control plane would hold its end for another minute.
  for (const { proxy } of viewers) proxy.cut();
  for (const { id } of viewers) {
    await expect.poll(async () => (await client.terminals.list(id)).every(({ viewers }) => viewers === 1)).toBe(true);
  }
  const atEnd = measure();

  console.log(`\n${faults.cut} cuts, ${faults.stall} stalls and ${faults.kill} kills of the control plane`);
  console.log(
    `${totals.bytes} bytes: ${totals.lost} lost, ${totals.repeated} repeated, ${totals.reordered} lines out of order`,
  );
  console.log(`${guesses} guesses were drawn, and left no trace in ${typedRows * typists.length} rows`);
  console.table(
    atStart.map(({ program }, row) => {
      const series = (key) => [...samples, atEnd].map((sample) => sample[row][key]).join(" > ");
      return {
        program,
        "mean MiB (at the start, and after each tenth)": series("mib"),
        "mean descriptors": series("descriptors"),
      };
    }),
  );
  expect(totals).toMatchObject({ lost: 0, repeated: 0, reordered: 0 });
  expect(guesses).toBeGreaterThan(0);
  for (const row of [0, 1, 2])
    expect(atEnd[row].descriptors, atEnd[row].program).toBeLessThan(atStart[row].descriptors + 2);
});
