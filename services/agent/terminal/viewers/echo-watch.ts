// Works out, for a client that predicts echoes, which of its keys can be judged by the screen.
import type { ForegroundProgram } from "../../processes/foreground-program.js";
import type { ModeReader } from "../pty/mode-reader.js";

/** A program that echoes a key has normally done so within this time. */
const SETTLE_MS = 50;
/** A program that changes the terminal's mode mostly prints something too, so the mode is read this long after. */
const AFTER_OUTPUT_MS = 10;
/** These pass keys on to another terminal, whose mode the agent cannot read. So it is taken to be canonical. */
const RELAY =
  /^(tmux.*|screen|zellij|abduco|dtach|ssh|autossh|sshpass|mosh-client|et|telnet|sudo|doas|su|script|expect|docker|podman|nerdctl|kubectl|netclode)$/;

export interface EchoSource {
  openModeReader(): ModeReader;
  foreground(): ForegroundProgram | undefined;
}

/** `EchoReport` in terminal.proto describes the fields. */
export interface EchoReport {
  settledOffset: number;
  isCanonical: boolean;
  canonicalOffset: number;
}

export class EchoWatch {
  private report: EchoReport = { settledOffset: 0, isCanonical: true, canonicalOffset: 0 };
  private readonly mode: ModeReader;
  private isRelayed = false;
  private hasNews = false;
  private writtenOffset = 0;
  private settledOffset = 0;
  private isReading = false;
  /** Set when the mode may have changed since the last reading began. */
  private isStale = false;
  private outputTimer: NodeJS.Timeout | undefined;

  /** `onNews` is called when there is a report to take. */
  constructor(
    private readonly source: EchoSource,
    writtenOffset: number,
    private readonly onNews: () => void,
  ) {
    this.mode = source.openModeReader();
    this.noteInput(writtenOffset);
  }

  /** The client's input up to `offset` has reached the PTY. */
  noteInput(offset: number): void {
    this.writtenOffset = offset;
    void this.readMode();
    setTimeout(() => {
      this.settledOffset = offset;
      void this.readMode();
    }, SETTLE_MS);
  }

  noteOutput(): void {
    this.outputTimer ??= setTimeout(() => {
      this.outputTimer = undefined;
      void this.readMode();
    }, AFTER_OUTPUT_MS);
  }

  /** Undefined if nothing has changed since the last one. */
  takeReport(): EchoReport | undefined {
    if (!this.hasNews) return undefined;
    this.hasNews = false;
    return this.report;
  }

  stop(): void {
    this.mode.close();
  }

  private async readMode(): Promise<void> {
    this.isStale = true;
    if (this.isReading) return;
    this.isReading = true;
    while (this.isStale) {
      this.isStale = false;
      const { settledOffset, report: last } = this;
      // Outside Linux this runs ps, so it is done only once for each key.
      if (settledOffset !== last.settledOffset) this.isRelayed = RELAY.test(this.source.foreground()?.name ?? "");
      const isCanonical = (await this.mode.isCanonical()) || this.isRelayed;
      // The mode has changed at some time between two readings, so the input between them may have met either.
      const canonicalOffset = isCanonical || last.isCanonical ? this.writtenOffset : last.canonicalOffset;
      this.report = { settledOffset, isCanonical, canonicalOffset };
      if (settledOffset === last.settledOffset && isCanonical === last.isCanonical) continue;
      this.hasNews = true;
      this.onNews();
    }
    this.isReading = false;
  }
}
