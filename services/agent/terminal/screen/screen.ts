// A headless xterm that follows a terminal's log, for snapshots, peeks and the answers to some queries.
//
// Live output goes to the viewers without passing through it: it reads the log later, in short turns of the event
// loop. But if it falls too far behind (see `isBehind`), the terminal pauses the program until it has caught up enough.
import { promisify } from "node:util";
import { deflateRaw, inflateRawSync } from "node:zlib";
import xterm, { type Terminal as Emulator } from "@xterm/headless";
import type { Steps } from "#lib/terminal/steps.js";
import { coreOf } from "#lib/terminal/xterm-internals.js";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";
import { KIB, MAX_SCROLLBACK_LINES, MIB } from "#proto/limits.js";
import type { OutputLog, Span } from "../output/output-log.js";
import { allocatePages, releasePages } from "../pages.js";
import type { Size } from "../size.js";
import { findShortcut } from "./flood-shortcut.js";
import { PackedScrollback } from "./scrollback/packed-scrollback.js";

export type { Emulator };

/** In a flood, emulation is put off until this much waits, since by then most of it may have scrolled out. */
const CATCH_UP_AT_BYTES = 2.5 * MIB;
/** The emulator then catches up until only this much waits. */
const CATCH_UP_TO_BYTES = 2 * MIB;
/** Past this the program is held back, so that the log never overwrites what has not been emulated. */
const MAX_WAITING_BYTES = 3 * MIB;
const MAX_WAITING_TASKS = 256;
/** The emulator works in turns of about this long, so that keys are not held up. */
const TURN_MS = 2;
const SLICE_BYTES = 8 * KIB;
/** Output is emulated this long after it arrives. If more than `FLOOD_BYTES` came meanwhile, the wait starts again. */
const SETTLE_MS = 100;
const FLOOD_BYTES = 128 * KIB;

/** Something to do with the emulator when it has had the log up to `offset`. It gets no more until that is done. */
interface Task {
  offset: number;
  steps: Steps;
}

interface Emulation {
  emulator: Emulator;
  scrollback: PackedScrollback;
}

export class Screen {
  private emulation: Emulation | undefined;
  /** While it hibernates, the compressed output that draws what the emulator held. */
  private drawing: Buffer<ArrayBuffer> | undefined;
  /** xterm is given text, since with bytes it drops some characters that are split between writes. */
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** The log before this has been given to the emulator. */
  private offset = 0;
  /** The emulator works until it has had the log up to here. */
  private targetOffset = 0;
  private readonly tasks: Task[] = [];
  /** Stretches of the log that the scanner called plain. Only the last one may be short. */
  private readonly plainSpans: Span[] = [];
  /** Where the last search for a shortcut ended. The next waits for `FLOOD_BYTES` of plain output beyond this. */
  private searchedTo = 0;
  private isWorking = false;
  private settleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly log: OutputLog,
    /** The size that an emulator is made with. */
    private startSize: Size,
    private readonly onProgress: () => void,
  ) {}

  /** Whether the program must wait for the emulator. */
  get isBehind(): boolean {
    return this.log.end - this.offset > MAX_WAITING_BYTES || this.tasks.length > MAX_WAITING_TASKS;
  }

  /** Says that the log has grown from `from` to its end. */
  noteOutput(from: number, isPlain: boolean): void {
    const { plainSpans, log } = this;
    const last = plainSpans.at(-1);
    if (isPlain && last?.to === from) {
      last.to = log.end;
    } else if (isPlain) {
      if (last && last.to - last.from < FLOOD_BYTES) plainSpans.pop();
      plainSpans.push({ from, to: log.end });
    }
    this.settleTimer ??= this.emulateWhenSettled();
    if (log.end - this.offset > CATCH_UP_AT_BYTES) this.emulateUpTo(log.end - CATCH_UP_TO_BYTES);
  }

  /**
   * Runs `read` when the emulator has had exactly the output so far. Other terminals are served between its steps,
   * while this one's emulator stays as it is.
   */
  inspect<Result>(read: (emulator: Emulator) => Steps<Result>): Promise<Result> {
    const start = (): Steps<Result> => this.wakeAndRead(read);
    return new Promise((resolve, reject) => {
      function* run(): Steps {
        try {
          resolve(yield* start());
        } catch (error) {
          reject(error);
        }
      }
      this.tasks.push({ offset: this.log.end, steps: run() });
      this.emulateUpTo(this.log.end);
    });
  }

  resize({ cols, rows }: Size): void {
    void this.inspect(() => this.started().scrollback.resize(cols, rows));
  }

  /**
   * Gives up the emulator for `drawing`, a snapshot of it, from which the next `inspect` makes a new one. The log must
   * be complete.
   */
  async hibernate(drawing: Buffer): Promise<void> {
    const compressed = await promisify(deflateRaw)(drawing);
    // Waiting for a turn keeps the emulator for a reader that is in the middle of it.
    await this.inspectAtOnce((emulator) => this.dropEmulation(emulator, compressed));
  }

  /** What xterm replies to `query` after the output so far, or "". */
  ask(query: string): Promise<string> {
    return this.inspectAtOnce((emulator) => {
      let reply = "";
      const subscription = emulator.onData((data) => {
        reply += data;
      });
      write(emulator, query);
      subscription.dispose();
      return reply;
    });
  }

  /** Like `inspect`, for work that is too short to need steps. */
  private inspectAtOnce<Result>(read: (emulator: Emulator) => Result): Promise<Result> {
    // biome-ignore lint/correctness/useYield: It is a single step.
    return this.inspect(function* (emulator) {
      return read(emulator);
    });
  }

  /** The emulator is made only when it is first needed, so that it does not delay the first prompt. */
  private started(): Emulation {
    this.emulation ??= createEmulation(this.startSize);
    return this.emulation;
  }

  private dropEmulation({ cols, rows }: Size, compressed: Buffer): void {
    this.emulation?.scrollback.release();
    this.emulation = undefined;
    this.startSize = { cols, rows };
    this.drawing = allocatePages(compressed.length);
    this.drawing.set(compressed);
  }

  private *wakeAndRead<Result>(read: (emulator: Emulator) => Steps<Result>): Steps<Result> {
    const { emulator } = this.started();
    if (this.drawing) {
      const bytes = inflateRawSync(this.drawing);
      releasePages(this.drawing);
      this.drawing = undefined;
      const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
      for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
        yield;
        write(emulator, decoder.decode(bytes.subarray(at, at + SLICE_BYTES), { stream: true }));
      }
    }
    return yield* read(emulator);
  }

  private emulateWhenSettled(): NodeJS.Timeout {
    const from = this.log.end;
    return setTimeout(() => {
      const isFlooding = this.log.end - from > FLOOD_BYTES;
      if (isFlooding) {
        this.settleTimer = this.emulateWhenSettled();
      } else {
        this.settleTimer = undefined;
        this.emulateUpTo(this.log.end);
      }
    }, SETTLE_MS).unref();
  }

  private emulateUpTo(offset: number): void {
    this.targetOffset = Math.max(this.targetOffset, offset);
    if (this.isWorking) return;
    this.isWorking = true;
    setImmediate(() => this.work());
  }

  private work(): void {
    const hasWork = (): boolean => this.offset < this.targetOffset || this.tasks.length > 0;
    try {
      const deadline = performance.now() + TURN_MS;
      while (hasWork() && performance.now() < deadline) {
        const [task] = this.tasks;
        if (task && task.offset <= this.offset) {
          if (task.steps.next().done) this.tasks.shift();
        } else {
          const { emulator } = this.started();
          write(emulator, this.nextText(emulator, task?.offset ?? this.log.end));
        }
      }
    } finally {
      this.isWorking = false;
      if (hasWork()) this.emulateUpTo(this.targetOffset);
      this.onProgress();
    }
  }

  /** Takes the next piece of the log, which ends at `limit` at the latest. */
  private nextText(emulator: Emulator, limit: number): string {
    const long = this.log.longSequenceAfter(this.offset);
    if (long && long.from <= this.offset) {
      // A long sequence, such as an image, is skipped, since it leaves nothing that a snapshot could restore. The
      // string terminator ends any unfinished sequence that it cut short.
      this.offset = Math.min(long.to, limit);
      return "\x1b\\";
    }
    const shortened = this.takeShortcut(emulator, limit);
    if (shortened !== undefined) return shortened;
    const bytes = this.log.read(this.offset, Math.min(limit, long?.from ?? limit, this.offset + SLICE_BYTES));
    this.offset += bytes.length;
    return this.decoder.decode(bytes, { stream: true });
  }

  /** Skips plain output that would scroll out anyway. Returns the text to emulate in its place, if it skipped any. */
  private takeShortcut(emulator: Emulator, limit: number): string | undefined {
    while (this.plainSpans[0] && this.plainSpans[0].to <= this.offset) this.plainSpans.shift();
    const [span] = this.plainSpans;
    if (!span || span.from > this.offset) return undefined;
    const to = Math.min(span.to, limit);
    if (to - Math.max(this.offset, this.searchedTo) < FLOOD_BYTES) return undefined;
    this.searchedTo = to;
    const { scrollTop, scrollBottom } = coreOf(emulator).buffers.active;
    const hasScrollRegion = scrollTop !== 0 || scrollBottom !== emulator.rows - 1;
    if (hasScrollRegion) return undefined;
    const plain = this.log.readAll(this.offset, to);
    // Two screenfuls are kept besides the scrollback. The first takes the cursor to the bottom, and the second scrolls
    // away the rows that the first wrote over.
    const shortcut = findShortcut(plain, MAX_SCROLLBACK_LINES + 2 * emulator.rows);
    if (!shortcut) return undefined;
    this.offset += shortcut.to;
    return this.decoder.decode(plain.subarray(0, shortcut.from), { stream: true }) + shortcut.colours;
  }
}

function createEmulation({ cols, rows }: Size): Emulation {
  const emulator = new xterm.Terminal({
    cols,
    rows,
    scrollback: MAX_SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: "off",
  });
  setUpXterm(emulator);
  return { emulator, scrollback: new PackedScrollback(coreOf(emulator)) };
}

function write(emulator: Emulator, text: string): void {
  if (text) coreOf(emulator).writeSync(text);
}
