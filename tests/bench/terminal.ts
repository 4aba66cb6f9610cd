// Launch, echo, floods and Ctrl+C.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { NETCLODE } from "../support/user.js";
import { Driver, PROMPT } from "./driver.js";
import { inTurns, report } from "./report.js";
import type { Distance, Testbed } from "./testbed.js";

export const FLOOD_BYTES = 50e6;
const WHERE = { near: "on loopback", far: "at a 50 ms round trip" };

export const mapValues = (record, change) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));

/** How long a new program takes to show the prompt. `keys` are then typed to leave it. */
export async function launch(start: () => Driver, keys?: string) {
  const startedAt = performance.now();
  const driver = start();
  await driver.until(PROMPT);
  const ms = performance.now() - startedAt;
  await driver.close(keys);
  return ms;
}

export async function atPrompt(testbed: Testbed, start: () => Driver) {
  const driver = start();
  await driver.until(PROMPT);
  await driver.run(`cd ${testbed.home} 2>/dev/null`);
  return driver;
}

/** Types keys one at a time into `cat`, which leaves the echo to the kernel. */
export async function echoTimes(driver: Driver, keys: number) {
  await driver.until("go:2", "echo go:$((1+1)); cat >/dev/null\r");
  const times = [];
  for (let key = 0; key < keys; key++) {
    await sleep(10);
    const letter = "xyzw"[key % 4];
    times.push(await driver.until(letter, letter));
  }
  await driver.until(PROMPT, "\x03");
  return times;
}

export function writeFloods(...folders: string[]) {
  const words = "the quick brown fox jumps over the lazy dog while compiling module";
  const lines = {
    plain: (line: number) => `${line} ${words}\n`,
    coloured: (line: number) =>
      `\x1b[2m${line}\x1b[0m \x1b[1;3${line % 8}mINFO\x1b[0m ${words.slice(0, 30)} \x1b[38;5;${line % 256}m${words.slice(30)}\x1b[0m\n`,
  };
  for (const [name, lineOf] of Object.entries(lines)) {
    const text = Buffer.alloc(FLOOD_BYTES, "\n");
    let at = 0;
    for (let line = 0; at < FLOOD_BYTES - 200; line++) at += text.latin1Write(lineOf(line), at);
    for (const folder of folders) writeFileSync(join(folder, name), text);
  }
  return Object.keys(lines);
}

async function withShells(testbed: Testbed, distance: Distance, use: (compare) => Promise<void>) {
  const drivers = {};
  for (const [name, start] of Object.entries(testbed.shells(distance))) drivers[name] = await atPrompt(testbed, start);
  await use((rounds: number, measure) =>
    inTurns(
      rounds,
      mapValues(drivers, (driver) => () => measure(driver)),
    ),
  );
  for (const driver of Object.values(drivers)) await driver.close();
}

export const terminalParts = {
  async launch(testbed: Testbed) {
    const { netclode, ...others } = testbed.shells("near");
    await launch(netclode, "\x1d");
    const rivals = mapValues(others, (start) => () => launch(start));
    report(
      "Launch to prompt, on a running session",
      "ms",
      await inTurns(15, { netclode: () => launch(netclode, "\x1d"), ...rivals }),
    );
    const fresh = () => launch(() => new Driver([...NETCLODE, "shell", "--rm"], testbed.users.near.env));
    report(
      "Launch to prompt, on a new local session",
      "ms",
      await inTurns(11, { netclode: fresh, "ssh -J": rivals["ssh -J"] }),
    );
    await testbed.host.ok("terminals", "close", testbed.session);
  },

  async echo(testbed: Testbed) {
    for (const [distance, keys] of [
      ["near", 100],
      ["far", 15],
    ]) {
      await withShells(testbed, distance, async (compare) => {
        report(`Keystroke echo ${WHERE[distance]}`, "ms", await compare(5, (driver) => echoTimes(driver, keys)));
      });
    }
  },

  async flood(testbed: Testbed) {
    const files = writeFloods(testbed.home, testbed.workspace);
    for (const distance of ["near", "far"]) {
      await withShells(testbed, distance, async (compare) => {
        for (const file of distance === "near" ? files : ["plain"]) {
          const rate = async (driver) => {
            // What an emulator has left to do must not be charged to the next contestant.
            await sleep(500);
            return FLOOD_BYTES / 1000 / (await driver.run(`cat ${file}`));
          };
          report(`cat of 50 MB, ${file}, ${WHERE[distance]}`, "MB/s", await compare(3, rate));
        }
      });
    }
  },

  async interrupt(testbed: Testbed) {
    const interrupt = async (driver: Driver) => {
      driver.readRate = 1000;
      await driver.until("y", "yes\r");
      await sleep(2_500);
      const ms = await driver.until(PROMPT, "\x03");
      driver.readRate = 0;
      return ms;
    };
    await withShells(testbed, "near", async (compare) =>
      report("Ctrl+C to prompt, yes into a 1 MB/s reader", "ms", await compare(3, interrupt)),
    );
  },
};
