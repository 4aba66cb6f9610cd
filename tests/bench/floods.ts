// Floods of output, and Ctrl+C into them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Driver, PROMPT } from "./driver.js";
import { report } from "./report.js";
import { WHERE, withShells } from "./terminal.js";
import type { Testbed } from "./testbed.js";

export const FLOOD_BYTES = 50e6;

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

/** Reads at 1 MB/s for `slowMs`, and returns how long Ctrl+C then takes to bring the prompt. */
async function interruptAfter(driver: Driver, slowMs: number) {
  driver.readRate = 1000;
  await sleep(slowMs);
  const ms = await driver.until(PROMPT, "\x03");
  driver.readRate = 0;
  return ms;
}

export const floodParts = {
  async flood(testbed: Testbed) {
    const files = writeFloods(...testbed.shellFolders);
    for (const distance of ["near", "far"]) {
      await withShells(testbed, distance, async (compare) => {
        for (const file of distance === "near" ? files : ["plain"]) {
          const rate = async (driver) => {
            // What an emulator has left to do must not be charged to the next contestant.
            await sleep(500);
            return FLOOD_BYTES / 1000 / (await driver.run(`cat ${file}`));
          };
          report(`cat of 50 MB, ${file}, ${WHERE[distance]}`, "MB/s", await compare(distance === "near" ? 7 : 3, rate));
        }
      });
    }
  },

  async interrupt(testbed: Testbed) {
    const neverFast = async (driver: Driver) => {
      driver.readRate = 1000;
      await driver.until("y", "yes\r");
      return interruptAfter(driver, 2_500);
    };
    const fastUntilNow = async (driver: Driver) => {
      // A terminal passes long lines several times as fast as short ones, so these fill every buffer on the way.
      await driver.until("y", `yes ${"y".repeat(70)}\r`);
      await sleep(1_000);
      return interruptAfter(driver, 1_000);
    };
    await withShells(testbed, "near", async (compare) => {
      const title = "Ctrl+C to prompt, yes into a 1 MB/s reader";
      report(title, "ms", await compare(3, neverFast));
      report(`${title} that was fast until a second ago`, "ms", await compare(5, fastUntilNow));
    });
  },
};
