// Two CLIs show one terminal, each in a tmux. One types and predicts, and the other does not. Whenever the link is
// quiet, both must have left tmux in the same state. PREDICT_SEED and PREDICT_ROUNDS choose other or more steps.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { Tmux } from "../support/tmux.js";
import { NETCLODE } from "../support/user.js";

const SEED = Number(process.env.PREDICT_SEED ?? 1);
const ROUNDS = Number(process.env.PREDICT_ROUNDS ?? 8);
const LEFT = "\x1b[D";
const RIGHT = "\x1b[C";
const BACKSPACE = "\x7f";
/** Only a guess is drawn with this sequence, which erases one cell, or starts with a reset and an underline. */
const GUESS = /\x1b\[0;4[;m]|\x1b\[X/g;

/** Each takes any text, and never runs it. A "z" is not echoed as itself, so its guess is wrong. */
const PROGRAMS = {
  bash: String.raw`bind '"z":""'; while IFS= read -erp $'\1\e[32m\2>\1\e[m\2 ' line; do echo "got $line"; done`,
  vim: "exec vim -u NONE -N -i NONE -n -c 'set number backspace=2 t_RV= t_u7= t_RB= t_RF=' -c 'imap z <Nop>' -c start",
};
/** What a program in the background prints. */
const NOISE = [
  "\r\nnews 日本\r\n",
  "\x1b7\x1b[H\x1b[7m12:00\x1b[m\x1b8",
  "\x1b[1;35m",
  "\x1b[m",
  "\x1b[?25l",
  "\x1b[?25h",
];

const key = fc.oneof(
  { arbitrary: fc.constantFrom(..."abcdefgh  é日本"), weight: 10 },
  { arbitrary: fc.constantFrom(BACKSPACE, LEFT, RIGHT), weight: 4 },
  { arbitrary: fc.constantFrom("z", "\r", "😀"), weight: 1 },
);
const round = fc.record({
  keys: fc.array(fc.tuple(key, fc.nat(25)), { minLength: 12, maxLength: 20 }),
  noise: fc.constantFrom(...NOISE),
  lastKeys: fc.array(fc.constantFrom(..."abz日", BACKSPACE), { minLength: 1, maxLength: 4 }),
  size: fc.record({ cols: fc.integer({ min: 30, max: 70 }), rows: fc.integer({ min: 8, max: 14 }) }),
});
const UPSETS = ["output", "cut", "resize", "outage"];

const host = useLocalHost();

test.each(Object.entries(PROGRAMS))(
  `a guess leaves no trace in tmux, in %s (seed ${SEED})`,
  { timeout: 90_000 + ROUNDS * 5_000 },
  async (_name, program) => {
    const id = await host.session();
    const inWorkspace = (name: string) => join(host.workspace(id), name);
    writeFileSync(
      inWorkspace("program"),
      `mkfifo noise; (while :; do cat noise; done &) </dev/null; clear\n${program}`,
    );
    await host.client().terminals.send(id, ". ./program\r");
    const { proxy, user } = await host.behindProxy();
    proxy.delayMs = 40;
    const start = async (...flags: string[]) => {
      const tmux = await Tmux.start([...NETCLODE, "shell", id, ...flags], user.env, 50, 10);
      await tmux.waitFor(/^>|INSERT/m);
      return tmux;
    };
    const predicting = await start("--predict", "always");
    const plain = await start("--predict", "never");
    await predicting.run("pipe-pane", `cat >${inWorkspace("drawn")}`);
    const stateOf = async (tmux: Tmux) => ({ ...(await tmux.picture()), history: await tmux.text("-S", "-") });
    const untilQuiet = async (when: string) => {
      await sleep(300);
      await vi.waitFor(async () => expect(await stateOf(predicting), when).toEqual(await stateOf(plain)), 15_000);
    };

    for (const [index, { keys, noise, lastKeys, size }] of fc
      .sample(fc.noBias(round), { seed: SEED, numRuns: ROUNDS })
      .entries()) {
      const upset = UPSETS[index % UPSETS.length];
      // If a resize wraps a guess's row anew, tmux has moved the guess before the CLI can take it away. So a resize
      // meets guesses only on a short line.
      if (upset === "resize") await predicting.type("\r").then(() => untilQuiet(`before round ${index}`));
      await predicting.type("k");
      await sleep(200);
      if (upset === "resize") {
        // Both windows must change their size at the same point of the output, so the link is held meanwhile.
        proxy.hold();
        await predicting.type(lastKeys.join(""));
        await sleep(50);
        for (const tmux of [predicting, plain])
          await tmux.run("resize-window", "-x", `${size.cols}`, "-y", `${size.rows}`);
        await sleep(300);
        proxy.release();
        await untilQuiet(`after the resize of round ${index}`);
      }
      for (const [at, [text, gapMs]] of keys.entries()) {
        if (at === 8 && upset === "output") writeFileSync(inWorkspace("noise"), noise);
        if (at === 8 && upset === "cut") proxy.cut();
        if (at === 4 && upset === "outage") proxy.down();
        if (at === 8 && upset === "outage") {
          // By then both show their message, unless the guesses have left no room for it.
          await plain.waitFor("netclode: connection lost");
          await sleep(300);
        }
        if (at === 10) proxy.mend();
        await predicting.type(text);
        await sleep(gapMs);
      }
      await untilQuiet(`after round ${index}, with ${upset}`);
    }
    expect(readFileSync(inWorkspace("drawn"), "latin1").match(GUESS).length).toBeGreaterThan(ROUNDS);
  },
);
