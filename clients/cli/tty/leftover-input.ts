// Keeps what a terminal reports by itself, such as key releases, out of the user's own shell after a detach.

import { Deferred, finishesWithin } from "../../../lib/base/waiting.js";
import { FOCUS_REPORTS, type TerminalModes } from "../../../lib/terminal/modes.js";
import { CONTROL, type DetachPress } from "./detach-key.js";

/** The kitty keyboard protocol's flags. Modifier keys have events of their own only with the last. */
const DISAMBIGUATE = 1;
const REPORT_EVENTS = 2;
const REPORT_ALL_KEYS = 8;
const MOUSE_MOTION_REPORTS = 1003;
const CONTROL_KEYS = [57442, 57448];
const RELEASE = /\x1b\[(\d+)[\d:]*;(\d+):3[\d;:]*u/g;
const ASK_DEVICE_ATTRIBUTES = "\x1b[c";
const DEVICE_ATTRIBUTES = /\x1b\[\?[\d;]*c/;

/** Longer than a keystroke lasts. A key that is held beyond it is released after the reports have been turned off. */
const RELEASE_MS = 500;
/** The terminal may be at the far end of an ssh link. */
const ANSWER_MS = 1_000;

/** Whether the terminal may still send something. `isReleased` is the result of `swallowRelease`. */
export function mayStillReport(modes: TerminalModes, isReleased: boolean): boolean {
  if (modes.isOn(FOCUS_REPORTS) || modes.isOn(MOUSE_MOTION_REPORTS)) return true;
  return (modes.kittyFlags & REPORT_EVENTS) !== 0 && !isReleased;
}

/** Drops input until the detach key and Ctrl are both up. Resolves to whether it saw that. */
export async function swallowRelease(press: DetachPress, kittyFlags: number): Promise<boolean> {
  // A terminal that ignores one flag does not know the protocol.
  const isIgnored = (kittyFlags & DISAMBIGUATE) !== 0 && !press.isKitty;
  if ((kittyFlags & REPORT_EVENTS) === 0 || isIgnored) return false;
  const isReleased = (input: string): boolean => {
    let isKeyUp = false;
    let isControlUp = (kittyFlags & REPORT_ALL_KEYS) === 0;
    for (const [, code, modifiers] of (press.rest + input).matchAll(RELEASE)) {
      if (Number(code) === press.code) isKeyUp = true;
      if (CONTROL_KEYS.includes(Number(code)) || ((Number(modifiers) - 1) & CONTROL) === 0) isControlUp = true;
    }
    return isKeyUp && isControlUp;
  };
  return isReleased("") || dropInputUntil(isReleased, RELEASE_MS);
}

/** Call once the reports have been turned off. A terminal answers in order, so none can follow its answer. */
export async function swallowReportsUnderWay(): Promise<void> {
  process.stdout.write(ASK_DEVICE_ATTRIBUTES);
  await dropInputUntil((input) => DEVICE_ATTRIBUTES.test(input), ANSWER_MS);
}

async function dropInputUntil(isComplete: (input: string) => boolean, ms: number): Promise<boolean> {
  const complete = new Deferred();
  let input = "";
  const onData = (chunk: Buffer): void => {
    input += chunk.toString("latin1");
    if (isComplete(input)) complete.resolve();
  };
  process.stdin.on("data", onData).resume();
  try {
    return await finishesWithin(complete.promise, ms);
  } finally {
    process.stdin.off("data", onData).pause();
  }
}
