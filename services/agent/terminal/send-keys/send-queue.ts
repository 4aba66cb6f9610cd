// Types for someone who is not attached, with the care of someone who is: it waits for the shell, presses Return
// apart from the text, and lets no line be cut short.
import { NetclodeError } from "../../../../lib/base/errors.js";
import { Deferred, finishesWithin, sleep } from "../../../../lib/base/waiting.js";
import { BRACKETED_PASTE, type TerminalModes } from "../../../../lib/terminal/modes.js";
import type { Pty } from "../pty/pty.js";
import type { InputState } from "../pty/tty-device.js";
import { watchForeground } from "./foreground.js";

/** In canonical mode the kernel drops what a line has beyond this. */
const MAX_LINE_BYTES = process.platform === "linux" ? 4095 : 1023;
/** How long after its start a shell is waited for. Then input is typed ahead. */
const START_MS = 20_000;
/** How long a line that canonical mode would cut waits for a program that can take it. */
const LONG_LINE_MS = 10_000;
/** A program that stays in raw mode for this long is not just about to leave it. */
const STEADY_MS = 500;
/** How long Return waits for the text before it to be read. */
const READ_MS = 60_000;
/** Programs take a Return that comes right after a burst of text for part of a paste. Codex does for 120 ms. */
const RETURN_GAP_MS = 200;
/**
 * A program may read a text at once, and then take seconds to work through it. So the gap starts when it has stopped
 * computing and drawing. One with a spinner never stops, so that wait is limited by the text's length.
 */
const WORKING_MS = 1_000;
const WORKING_MS_PER_BYTE = 10;
/** How long a caller waits for a program that is slow to read. The rest of its input stays queued. */
const CALLER_MS = 1_500;
const BUSY_POLL_MS = 25;
const FIRST_POLL_MS = 10;
const MAX_POLL_MS = 500;
/** What a queued send counts for besides its bytes. */
const SEND_OVERHEAD_BYTES = 1024;

/** Return, a line feed, Ctrl+C, Ctrl+D, Ctrl+U, Ctrl+Z and Ctrl+\ each leave the kernel's line empty. */
const LINES = /[^\r\n\x03\x04\x15\x1a\x1c]+/g;
const SIGNAL_KEY = /[\x03\x1a\x1c]/;
/** After ESC it is Alt+Return, which is one key. */
const FINAL_RETURN = /(?<!\x1b)\r$/;
const END_OF_FILE = "\x04";

/** All strings here hold one character for each byte. */
export class Typist {
  /** What has been sent and not yet typed. */
  queuedBytes = 0;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly startedAt = Date.now();
  private hasShellStarted = false;
  /** How much of an unfinished line the kernel may be holding from earlier sends. */
  private lineBytes = 0;
  /** The most that this can be once the queue has been typed. */
  private queuedLineBytes = 0;
  /** Queued sends that hold Ctrl+C or the like. They are for a program that hangs, so nothing waits for that. */
  private interrupts = 0;

  constructor(
    private readonly pty: Pty,
    private readonly modes: TerminalModes,
    private readonly lastOutputAt: () => number,
  ) {}

  /** Sends are typed one after the other. Resolves once `data` has been typed, or only waits to be read. */
  async send(data: Uint8Array): Promise<void> {
    if (data.length === 0) return;
    const keys = Buffer.from(data).toString("latin1");
    const interrupts = SIGNAL_KEY.test(keys) ? 1 : 0;
    if (this.queuedBytes === 0) this.queuedLineBytes = this.lineBytes;
    const mayFail = !this.hasShellStarted || findLongLines(keys, this.queuedLineBytes).length > 0;
    this.queuedLineBytes = lineBytesAfter(keys, this.queuedLineBytes);
    this.queuedBytes += keys.length + SEND_OVERHEAD_BYTES;
    this.interrupts += interrupts;
    const textTyped = new Deferred();
    const done = this.queue.then(async () => {
      try {
        await this.waitForShell();
        this.interrupts -= interrupts;
        await this.type(keys, textTyped);
      } finally {
        this.queuedBytes -= keys.length + SEND_OVERHEAD_BYTES;
      }
    });
    this.queue = done.catch(() => {});
    if (mayFail) await Promise.race([textTyped.promise, done]);
    await finishesWithin(done, CALLER_MS);
  }

  /** A line editor has shown itself, or a viewer has typed. Either way what is known of the line is out of date. */
  noteReader(): void {
    this.hasShellStarted = true;
    this.lineBytes = 0;
  }

  /** Before the shell reads, the kernel would echo the text, and the shell would then show it again. */
  private async waitForShell(): Promise<void> {
    if (this.hasShellStarted) return;
    const canStop = (): boolean => this.hasShellStarted || this.interrupts > 0;
    const state = await this.waitForReader(this.startedAt + START_MS, canStop);
    // What reads a line in canonical mode may be a question in the profile, with the shell still to come.
    if (!state?.isReadingLine) this.hasShellStarted = true;
  }

  private async type(keys: string, textTyped: Deferred): Promise<void> {
    if (!this.pty.isOpen) throw shellExited();
    const hasReturn = FINAL_RETURN.test(keys);
    let typed = 0;
    for (const { 0: line, index } of findLongLines(keys, this.lineBytes)) {
      this.write(keys.slice(typed, index));
      await this.typeLongLine(line);
      typed = index + line.length;
    }
    textTyped.resolve();
    if (!hasReturn || !this.modes.isOn(BRACKETED_PASTE)) {
      this.write(keys.slice(typed));
      return;
    }
    this.write(keys.slice(typed, -1));
    await this.waitUntilRead();
    await this.waitUntilIdle(keys.length);
    this.write("\r");
    // The next send must not join it either.
    await this.waitUntilRead();
  }

  private async typeLongLine(line: string): Promise<void> {
    const state = await this.waitForReader(Date.now() + LONG_LINE_MS, () => this.interrupts > 0);
    if (!this.pty.isOpen) throw shellExited();
    if (!state) {
      throw new NetclodeError(
        "limit",
        `The program in this terminal is busy, or cannot take a line of more than ${MAX_LINE_BYTES} bytes. That line ` +
          "and what follows it were not typed. Wait for the prompt, or put the text in a file with `netclode cp`.",
      );
    }
    let rest = line;
    // On a line that is not empty, Ctrl+D hands over what there is, and is not itself read.
    while (state.isCanonical && this.lineBytes + rest.length > MAX_LINE_BYTES) {
      const room = Math.max(0, MAX_LINE_BYTES - this.lineBytes);
      this.write(rest.slice(0, room) + END_OF_FILE);
      rest = rest.slice(room);
    }
    this.write(rest);
    if (!state.isCanonical) this.lineBytes = 0;
  }

  /**
   * Waits for a program that takes a line of any length, and returns the terminal's state then. It must show twice,
   * since a shell that has just read a command is in raw mode for a moment longer.
   */
  private async waitForReader(deadline: number, canStop: () => boolean): Promise<InputState | undefined> {
    let rawSince: number | undefined;
    let wasReady = false;
    for (let poll = 0; this.pty.isOpen && !canStop() && Date.now() < deadline; poll++) {
      const state = await this.pty.device.inputState();
      rawSince = state && !state.isCanonical ? (rawSince ?? Date.now()) : undefined;
      const isReady = state !== undefined && !state.hasUnread && (!state.isCanonical || state.isReadingLine);
      const isSteady = rawSince !== undefined && (this.pty.hasQueuedInput || Date.now() - rawSince > STEADY_MS);
      if ((isReady && wasReady) || isSteady) return state;
      wasReady = isReady;
      await sleep(pollMs(isReady ? 2 : poll));
    }
    return undefined;
  }

  private async waitUntilRead(): Promise<void> {
    const deadline = Date.now() + READ_MS;
    for (let poll = 0; this.mayHoldReturn && Date.now() < deadline; poll++) {
      if (!this.pty.hasQueuedInput && !(await this.pty.device.inputState())?.hasUnread) return;
      await sleep(pollMs(poll));
    }
  }

  private async waitUntilIdle(bytes: number): Promise<void> {
    const isBusy = watchForeground(this.pty.pid);
    let busyAt = Date.now();
    const deadline = busyAt + Math.min(READ_MS, WORKING_MS + bytes * WORKING_MS_PER_BYTE);
    while (this.mayHoldReturn && Date.now() < Math.min(deadline, busyAt + RETURN_GAP_MS)) {
      await sleep(BUSY_POLL_MS);
      busyAt = isBusy() ? Date.now() : Math.max(busyAt, this.lastOutputAt());
    }
  }

  private get mayHoldReturn(): boolean {
    return this.pty.isOpen && this.modes.isOn(BRACKETED_PASTE) && this.interrupts === 0;
  }

  private write(keys: string): void {
    if (keys === "") return;
    this.pty.write(Buffer.from(keys, "latin1"));
    this.lineBytes = lineBytesAfter(keys, this.lineBytes);
  }
}

/** The lines that canonical mode would cut, if the first goes on from `lineBytes` earlier bytes. */
function findLongLines(keys: string, lineBytes: number): RegExpExecArray[] {
  return [...keys.matchAll(LINES)].filter(
    ({ 0: line, index }) => (index === 0 ? lineBytes : 0) + line.length > MAX_LINE_BYTES,
  );
}

function lineBytesAfter(keys: string, lineBytes: number): number {
  const lastLine = keys.match(LINES)?.at(-1) ?? "";
  if (lastLine === keys) return lineBytes + keys.length;
  return keys.endsWith(lastLine) ? lastLine.length : 0;
}

function pollMs(poll: number): number {
  return Math.min(MAX_POLL_MS, FIRST_POLL_MS * 2 ** poll);
}

function shellExited(): NetclodeError {
  return new NetclodeError("failed", "The shell exited before the text could be typed. `terminals peek` shows why.");
}
