// Shows what a wait is waiting for: a spinner on a terminal, and a line for each new step elsewhere.
import { printable } from "../../../lib/base/printable.js";
import type { Session } from "../../sdk/api.js";
import { isFancy, note, paint } from "./output.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;
/** A wait that is over sooner is not worth a flicker. */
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
    // Figures change many times within one step.
    const step = text.replace(/\d+%.*/, "");
    if (isFancy(stderr)) {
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
    if (shownStep !== undefined && isFancy(stderr)) stderr.write("\r\x1b[K");
  }
}

/** For the SDK's waits on a session. `doing` is such as "Resuming". Nothing shows unless there is a wait. */
export function withSessionProgress<Result>(
  doing: string,
  run: (onProgress: (session: Session) => void) => Promise<Result>,
): Promise<Result> {
  return withProgress("", (update) =>
    run(({ name, statusReason }) => update(`${doing} ${name}${statusReason && `: ${statusReason}`}`)),
  );
}

/** For the SDK's `onWait`. It writes a line of its own above any spinner, and does not repeat itself. */
export function waitReporter(): (text: string) => void {
  let lastText = "";
  return (text) => {
    // An attached shell has the screen, and shows its own notices.
    if (text === lastText || (process.stdin.isTTY && process.stdin.isRaw)) return;
    lastText = text;
    if (isFancy(process.stderr)) process.stderr.write("\r\x1b[K");
    note(`${text}...`);
  };
}
