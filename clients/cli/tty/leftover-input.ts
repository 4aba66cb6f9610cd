// Discards what the terminal still sends by itself after a detach: key releases, and focus and mouse reports.
// Otherwise the user's own shell would read them as typed text.

import { Deferred, finishesWithin } from "#lib/base/waiting.js";
import { FOCUS_REPORTS, type TerminalModes } from "#lib/terminal/modes.js";
import { CONTROL, type DetachPress } from "./detach-key.js";

/** The kitty keyboard protocol's flags. Modifier keys have events of their own only with REPORT_ALL_KEYS. */
const DISAMBIGUATE = 1;
const REPORT_EVENTS = 2;
const REPORT_ALL_KEYS = 8;
const MOUSE_MOTION_REPORTS = 1003;
/** The kitty protocol's numbers for the left and the right Ctrl key. */
const CONTROL_KEYS = [57442, 57448];
/** Matches the release of a key, and captures the key's number and its modifiers. */
const RELEASE = /\x1b\[(\d+)[\d:]*;(\d+):3[\d;:]*u/g;
const ASK_DEVICE_ATTRIBUTES = "\x1b[c";
const DEVICE_ATTRIBUTES = /\x1b\[\?[\d;]*c/;

/** Longer than a keystroke lasts. A key that is held beyond it is released after the reports have been turned off. */
const RELEASE_MS = 500;
/** The terminal may be at the far end of an ssh connection. */
const ANSWER_MS = 1_000;

/** Whether the terminal may still send something. `isReleased` is the result of `discardUntilKeyRelease`. */
export function mayStillReport(modes: TerminalModes, isReleased: boolean): boolean {
  if (modes.isOn(FOCUS_REPORTS) || modes.isOn(MOUSE_MOTION_REPORTS)) return true;
  return (modes.kittyFlags & REPORT_EVENTS) !== 0 && !isReleased;
}

/** Drops input until the detach key and Ctrl are both up. Resolves to whether it saw both released in time. */
export async function discardUntilKeyRelease(press: DetachPress, kittyFlags: number): Promise<boolean> {
  // If the press came in the old encoding despite the flag, the terminal lacks the protocol and reports no release.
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
  return isReleased("") || discardInputUntil(isReleased, RELEASE_MS);
}

/**
 * Call this once the reports have been turned off. It sends a query, and drops input up to the answer. A terminal
 * works in order, so no report can follow that.
 */
export async function discardPendingReports(): Promise<void> {
  process.stdout.write(ASK_DEVICE_ATTRIBUTES);
  await discardInputUntil((input) => DEVICE_ATTRIBUTES.test(input), ANSWER_MS);
}

async function discardInputUntil(isComplete: (input: string) => boolean, ms: number): Promise<boolean> {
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
