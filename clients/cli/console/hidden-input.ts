// Reads a token or a key without showing it, from a prompt or from stdin.
import { emitKeypressEvents, type Key } from "node:readline";
import { NetclodeError } from "#lib/base/errors.js";
import { abortable, Deferred } from "#lib/base/waiting.js";
import { decodeText } from "#lib/host/stored-json.js";
import { KIB, SLOW_ANSWER_MS } from "#proto/limits.js";
import { Interrupted } from "./interruption.js";
import { isSmartTerminal, note } from "./output.js";

/** Several times the longest secret, which may come in UTF-16 and with blank lines around it. */
const MAX_INPUT_BYTES = 64 * KIB;
/** Where a terminal does not mark its pastes, whatever follows a Return this closely is more of the same paste. */
const PASTE_GAP_MS = 150;
const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING_PASTES = "\x1b[?2004l";

/**
 * On a terminal, this prompts without echoing what is typed. Otherwise it reads stdin to its end. The result is trimmed.
 * It has every line of a paste, so that none is left for the user's shell to run.
 */
export async function readHidden(prompt: string, signal: AbortSignal): Promise<string> {
  const text = process.stdin.isTTY ? await readAtPrompt(prompt, signal) : await readPiped(signal);
  return text.trim();
}

async function readPiped(signal: AbortSignal): Promise<string> {
  const notice = setTimeout(() => note("Waiting for the end of stdin..."), SLOW_ANSWER_MS);
  try {
    return await abortable(readToEnd(), signal);
  } finally {
    clearTimeout(notice);
    process.stdin.destroy();
  }
}

async function readToEnd(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_INPUT_BYTES) throw tooLongError();
  }
  return decodeText(bytes);
}

async function readAtPrompt(prompt: string, signal: AbortSignal): Promise<string> {
  const { stdin, stderr } = process;
  const line = new HiddenLine();
  const ended = new Deferred();
  let quiet: NodeJS.Timeout | undefined;
  const onKey = (_text: unknown, key: Key): void => {
    if (key.sequence === "\x03") ended.reject(new Interrupted("SIGINT"));
    line.press(key);
    clearTimeout(quiet);
    if (line.isComplete) quiet = setTimeout(ended.resolve, PASTE_GAP_MS);
  };
  const onEnd = (): void => ended.reject(new Interrupted("SIGHUP"));
  const marksPastes = isSmartTerminal(stderr);
  emitKeypressEvents(stdin);
  stdin.setRawMode(true).on("keypress", onKey).on("end", onEnd).resume();
  stderr.write(marksPastes ? MARK_PASTES + prompt : prompt);
  try {
    await abortable(ended.promise, signal);
  } finally {
    clearTimeout(quiet);
    stderr.write(marksPastes ? `${STOP_MARKING_PASTES}\n` : "\n");
    stdin.off("keypress", onKey).off("end", onEnd).pause().setRawMode(false);
  }
  if (line.isTooLong) throw tooLongError();
  return line.text;
}

/** What has been typed. readline is no use here, since it stops at the first line of a paste. */
class HiddenLine {
  text = "";
  isTooLong = false;
  private isPasting = false;
  private isEntered = false;

  get isComplete(): boolean {
    return this.isEntered && !this.isPasting;
  }

  press({ name, sequence = "" }: Key): void {
    if (name === "paste-start") this.isPasting = true;
    else if (name === "paste-end") this.isPasting = false;
    else if (this.isPasting) this.add(sequence);
    else if (name === "backspace") this.text = this.text.slice(0, -1);
    // These are Ctrl+U and Ctrl+D.
    else if (sequence === "\x15") this.text = "";
    else if (sequence === "\x04") this.isEntered = true;
    else {
      this.add(sequence);
      if (name === "return" || name === "enter") this.isEntered = true;
    }
  }

  private add(sequence: string): void {
    if (this.text.length < MAX_INPUT_BYTES) this.text += sequence;
    else this.isTooLong = true;
  }
}

function tooLongError(): NetclodeError {
  return new NetclodeError("limit", "The input is far too long to be a key or a token. Give the value alone.");
}
