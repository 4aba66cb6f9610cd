// Launch and echo.
import { setTimeout as sleep } from "node:timers/promises";
import { Driver, PROMPT } from "./driver.js";
import { inTurns, report } from "./report.js";
import { type Distance, RELEASE, type Testbed } from "./testbed.js";

export const WHERE = { near: "on loopback", far: "at a 50 ms round trip" };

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
export async function echoTimesWhile(driver: Driver, wantsKey: (typed: number) => boolean) {
  await driver.until("go:2", "echo go:$((1+1)); cat >/dev/null\r");
  const times = [];
  for (let key = 0; wantsKey(key); key++) {
    await sleep(10);
    const letter = "xyzw"[key % 4];
    times.push(await driver.until(letter, letter));
  }
  await driver.until(PROMPT, "\x03");
  return times;
}

export function echoTimes(driver: Driver, keys: number) {
  return echoTimesWhile(driver, (typed) => typed < keys);
}

export async function withShells(testbed: Testbed, distance: Distance, use: (compare) => Promise<void>) {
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
    const { netclode, [RELEASE]: release, ...others } = testbed.shells("near");
    // Detaching leaves the shell running, so only the first launch has to start one.
    const attaches = mapValues({ netclode, [RELEASE]: release }, (start) => () => launch(start, "\x1d"));
    await inTurns(1, attaches);
    const rivals = mapValues(others, (start) => () => launch(start));
    report("Launch to prompt, on a running session", "ms", await inTurns(15, { ...attaches, ...rivals }));

    const builds = { netclode: testbed, [RELEASE]: testbed.release };
    const creates = mapValues(builds, ({ users: { near } }) => {
      return () => launch(() => new Driver([...near.cli, "shell", "--rm"], near.env));
    });
    report(
      "Launch to prompt, on a new local session",
      "ms",
      await inTurns(11, { ...creates, "ssh -J": rivals["ssh -J"] }),
    );
    for (const { users, session } of Object.values(builds)) await users.near.ok("terminals", "close", session);
  },

  async echo(testbed: Testbed) {
    for (const [distance, keys] of [
      ["near", 100],
      ["far", 15],
    ]) {
      await withShells(testbed, distance, async (compare) => {
        const title = `Keystroke echo ${WHERE[distance]}`;
        const measure = () => compare(5, (driver) => echoTimes(driver, keys));
        report(title, "ms", await measure());
        // V8 is still compiling the code of a keystroke during the first few hundred.
        if (distance === "near") report(`${title}, after the first ${5 * keys} keys`, "ms", await measure());
      });
    }
  },
};
