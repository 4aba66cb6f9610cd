// Shows what a wait is waiting for: a spinner on a terminal, and a line for each new step elsewhere.

import type { Session } from "#clients/sdk/api.js";
import { printable } from "#lib/base/printable.js";
import { isSmartTerminal, note, paint } from "./output.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;
/** Nothing shows for a shorter wait, since it would only flicker. */
const QUIET_MS = 150;

export async function withProgress<Result>(
  first: string,
  run: (update: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  const startedAt = Date.now();
  let text = first;
  let shownStep: string | undefined;
  const draw = (): void => {
    const elapsedMs = Date.now() - startedAt;
    if (elapsedMs < QUIET_MS || !text) return;
    // A new percentage or count is not a new step, and so gets no line of its own.
    const step = text.replace(/\d+%.*|: [\d,]+ (files|so far).*/, "");
    if (isSmartTerminal(stderr)) {
      const frame = paint(stderr, "green", FRAMES.charAt(Math.floor(elapsedMs / FRAME_MS) % FRAMES.length));
      // With wrapping off, a long line cannot spill onto a second row that the next frame would not erase.
      stderr.write(`\r\x1b[K\x1b[?7l${frame} ${printable(text)}\x1b[?7h`);
    } else if (step !== shownStep) note(text);
    shownStep = step;
  };
  const timer = setInterval(draw, FRAME_MS);
  try {
    return await run((next) => {
      text = next;
    });
  } finally {
    clearInterval(timer);
    if (shownStep !== undefined && isSmartTerminal(stderr)) stderr.write("\r\x1b[K");
  }
}

/** For the SDK's waits on a session. `verb` is a word such as "Resuming". Nothing shows unless there is a wait. */
export function withSessionProgress<Result>(
  verb: string,
  run: (onProgress: (session: Session) => void) => Promise<Result>,
): Promise<Result> {
  return withProgress("", (update) =>
    run(({ name, statusReason }) => update(statusReason ? `${verb} ${name}: ${statusReason}` : `${verb} ${name}`)),
  );
}

/** For the SDK's `onWait`. It writes a line of its own above any spinner, and does not repeat itself. */
export function waitReporter(): (text: string) => void {
  let lastText = "";
  return (text) => {
    // An attached shell has the screen, and shows its own notices.
    if (text === lastText || (process.stdin.isTTY && process.stdin.isRaw)) return;
    lastText = text;
    if (isSmartTerminal(process.stderr)) process.stderr.write("\r\x1b[K");
    note(`${text}...`);
  };
}
