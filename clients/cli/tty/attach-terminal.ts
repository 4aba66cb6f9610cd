// Joins the user's terminal to a session's, and leaves it as it was found on every way out.
import { abortable } from "../../../proto/waiting.js";
import type { AttachEnd, Attachment, AttachOptions, Client, Session } from "../../sdk/api.js";
import { warn } from "../output.js";
import type { DetachKey } from "./detach-key.js";
import { Display, windowSize } from "./display.js";
import { readKeyboard } from "./keyboard.js";
import { LinkQuestion } from "./link-question.js";
import { enterRawMode } from "./raw-mode.js";

const ESC = 0x1b;
const MISSED_OUTPUT = "Some output scrolled by while this terminal was behind.";

export interface AttachTerminalOptions extends Pick<AttachOptions, "terminal" | "cwd" | "readOnly" | "scrollback"> {
  detachKey: DetachKey;
  /** Said at every attach. */
  warnings: string[];
  onAttached(): void;
  signal: AbortSignal;
}

export async function attachTerminal(
  client: Client,
  session: Session,
  options: AttachTerminalOptions,
): Promise<AttachEnd> {
  const { detachKey, warnings, onAttached, signal, ...view } = options;
  for (const warning of warnings) warn(warning);
  const leaveRawMode = enterRawMode();
  const display = new Display();
  const question = new LinkQuestion(display);
  const restoreAtExit = (): void => {
    leaveRawMode();
    display.restoreNow();
  };
  process.once("exit", restoreAtExit);
  try {
    const size = windowSize();
    const handlers = drawingOn(display, question, options);
    const attachment = await client.terminals.attach(session, {
      ...view,
      ...handlers,
      size,
      answersQueries: process.stdout.isTTY,
      signal,
    });
    onAttached();
    const { cols, rows } = windowSize();
    if (cols !== size.cols || rows !== size.rows) attachment.resize({ cols, rows });
    return await interact(attachment, display, question, options);
  } finally {
    // After a signal the user is waiting, and the terminal may be one that will never drain.
    await abortable(display.restore(), signal.aborted ? AbortSignal.timeout(2_000) : undefined).catch(() => {});
    process.off("exit", restoreAtExit);
    leaveRawMode();
  }
}

function drawingOn(
  display: Display,
  question: LinkQuestion,
  { warnings, detachKey }: AttachTerminalOptions,
): AttachOptions {
  let hasDrawn = false;
  return {
    onOutput(data) {
      hasDrawn = true;
      return display.draw(data);
    },
    onReset({ missedOutput }) {
      question.putOff();
      display.reset(missedOutput ? `[netclode: ${MISSED_OUTPUT}]` : undefined);
      // The reset scrolls away what was printed before it.
      if (missedOutput || !hasDrawn) display.setNotice(missedOutput ? MISSED_OUTPUT : warnings[0]);
    },
    onConnect: () => display.setStatus(undefined),
    onDisconnect: () => display.setStatus(`connection lost, reconnecting. ${detachKey.hint}`.trim()),
    ...(process.stdout.isTTY && { onOpenLink: (url, { signal }) => question.ask(url, signal) }),
    onNotice(text) {
      if (hasDrawn) display.setNotice(text);
      else void display.draw(Buffer.from(`netclode: ${text}\r\n`));
    },
  };
}

async function interact(
  attachment: Attachment,
  display: Display,
  question: LinkQuestion,
  { detachKey, readOnly }: AttachTerminalOptions,
): Promise<AttachEnd> {
  const onResize = (): void => {
    question.putOff();
    display.refreshMessage();
    attachment.resize(windowSize());
  };
  const stopReading = readKeyboard(detachKey, {
    input(keys) {
      const data = question.filter(keys);
      if (data.length === 0) return undefined;
      // What starts with ESC may be the terminal's own report, and not a key.
      if (data[0] !== ESC) display.setNotice(readOnly ? `read-only. ${detachKey.hint}`.trim() : undefined);
      return readOnly || attachment.write(data) ? undefined : attachment.drained();
    },
    detach: () => void attachment.detach(),
  });
  const screen = process.stdout.isTTY ? process.stdout : process.stderr;
  screen.on("resize", onResize);
  try {
    return await attachment.done;
  } finally {
    screen.off("resize", onResize);
    stopReading();
  }
}
