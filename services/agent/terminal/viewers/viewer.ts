// Sends a terminal's output to one attached client. It is a cursor into the log, and moves as fast as credit allows.
import type { Activity } from "#lib/activity/activity.js";
import type { NetclodeError } from "#lib/base/errors.js";
import { KIB, MAX_SHADOW_BYTES } from "#proto/limits.js";
import type { OutputLog, Span } from "../output/output-log.js";
import type { SizeChange, SizeLog } from "../output/size-log.js";
import type { PendingQueries } from "../queries/pending-queries.js";
import type { Size } from "../size.js";
import { CreditWindow } from "./credit-window.js";
import { type EchoReport, type EchoSource, EchoWatch } from "./echo-watch.js";
import type { Presence } from "./presence.js";

/** After a frame this large more is surely coming, and is worth a short wait to send in one piece. */
const LARGE_FRAME_BYTES = 2 * KIB;
const BATCH_MS = 2;
/** A viewer that owes credit for this long no longer holds the program back. */
const STALL_MS = 5_000;

export interface SnapshotPart {
  data: Uint8Array;
  first: boolean;
  /** Set on the last part. */
  endOffset: number | undefined;
  missedOutput: boolean;
}

/** Where a viewer's frames go. Bytes are valid only during the call. */
export interface ViewerSink {
  output(data: Uint8Array, endOffset: number): void;
  snapshot(part: SnapshotPart): void;
  resized(size: Size): void;
  shadow(data: Uint8Array, size: Size): void;
  echoReport(report: EchoReport): void;
  /** `isReported` says that the output holds status reports of a program that still runs. */
  activity(activity: Activity | undefined, isReported: boolean): void;
  /** The other users who are attached. It may be called with no change. */
  others(present: Presence[]): void;
  inputWritten(offset: number): void;
  exit(code: number): void;
  /** The terminal has dropped the viewer, for the reason that `error` gives. */
  dismissed(error: NetclodeError): void;
}

/** What a viewer needs of its terminal. */
export interface ViewerSource extends EchoSource {
  log: OutputLog;
  sizes: SizeLog;
  /** Set once the log is complete. */
  exitCode: number | undefined;
  /** Redraws the terminal as of the log's end at the time of the call. */
  snapshot(scrollback: number): Promise<Uint8Array>;
  /** Called when the viewer may want more or less output than before. */
  updateFlowControl(): void;
}

/** What a viewer needs of its client. This state outlives the viewer, so that a reconnect can carry on from it. */
export interface ViewerClient {
  readonly queries: PendingQueries;
  /** The serial of the last size that the client was sent. */
  lastSizeSent: number;
  /** How many bytes of its input have reached the PTY. */
  readonly inputWritten: number;
}

type Phase =
  | { kind: "live" }
  | { kind: "awaiting-snapshot" | "awaiting-shadow" }
  | { kind: "snapshot"; data: Uint8Array; sent: number; missedOutput: boolean }
  | { kind: "stopped" };

export class Viewer {
  isStalled = false;
  lastHeardAt = Date.now();
  private phase: Phase = { kind: "live" };
  private offset: number;
  /** The last size that the viewer has been given. */
  private sizeChange: SizeChange;
  /** Set if it cannot start with a replay. */
  private readonly firstSnapshot: { missedOutput: boolean } | undefined;
  /** If a snapshot was taken inside a long sequence, the rest of that is skipped. Otherwise it would print as text. */
  private skipped: Span | undefined;
  private readonly window = new CreditWindow();
  private batchTimer: NodeJS.Timeout | undefined;
  private stallTimer: NodeJS.Timeout | undefined;
  /** Set while the client predicts echoes. */
  private echoWatch: EchoWatch | undefined;
  /** Whether a client that predicts lacks a copy of the screen. */
  private needsShadow = false;

  /**
   * The viewer replays from `offset`. Without one, or if the logs no longer reach back to it, it starts with a
   * snapshot.
   */
  constructor(
    private readonly source: ViewerSource,
    readonly sink: ViewerSink,
    private readonly client: ViewerClient,
    private readonly scrollback: number,
    offset: number | undefined,
  ) {
    const { log, sizes } = source;
    const replayFrom = offset !== undefined && offset >= log.start ? sizes.at(offset, client.lastSizeSent) : undefined;
    this.offset = offset ?? log.end;
    this.sizeChange = replayFrom ?? sizes.latest;
    this.firstSnapshot = replayFrom ? undefined : { missedOutput: offset !== undefined };
  }

  /** The size at which the viewer is to draw what it is sent next. */
  get size(): Size {
    return this.sizeChange.size;
  }

  get hasStopped(): boolean {
    return this.phase.kind === "stopped";
  }

  /** Whether it could take more output right now. */
  get wantsOutput(): boolean {
    return this.source.log.end - this.offset < this.window.room && this.phase.kind !== "snapshot";
  }

  start(): void {
    this.client.lastSizeSent = this.sizeChange.serial;
    if (this.firstSnapshot) this.takeSnapshot(this.firstSnapshot.missedOutput);
    this.pump();
  }

  credit(bytes: number): void {
    if (bytes === 0) return;
    this.window.drawn(bytes);
    this.isStalled = false;
    clearTimeout(this.stallTimer);
    this.stallTimer = undefined;
    this.pump();
    this.source.updateFlowControl();
  }

  /** Starts or stops what the client needs to predict echoes. */
  setPredicting(isOn: boolean): void {
    this.needsShadow = true;
    if (isOn) {
      this.echoWatch ??= new EchoWatch(this.source, this.client.inputWritten, () => this.pump());
      this.pump();
    } else {
      this.echoWatch?.stop();
      this.echoWatch = undefined;
    }
  }

  noteInputWritten(): void {
    this.sink.inputWritten(this.client.inputWritten);
    this.echoWatch?.noteInput(this.client.inputWritten);
  }

  /** Sends what it can. Call it whenever there is something new. */
  pump(): void {
    while (this.window.room > 0) {
      if (!this.sendNext()) break;
    }
    if (this.window.room > 0 || this.isStalled || this.phase.kind === "stopped") return;
    this.stallTimer ??= setTimeout(() => {
      this.isStalled = true;
      this.client.queries.answerAll(0);
      this.source.updateFlowControl();
    }, STALL_MS);
  }

  stop(): void {
    this.phase = { kind: "stopped" };
    this.setPredicting(false);
    clearTimeout(this.batchTimer);
    clearTimeout(this.stallTimer);
  }

  /** Sends at most one frame, and returns whether there may be more to send. */
  private sendNext(): boolean {
    const { phase } = this;
    if (phase.kind === "snapshot") {
      this.sendSnapshotPart(phase);
      return true;
    }
    if (phase.kind !== "live") return false;
    const { log, sizes, exitCode } = this.source;
    if (this.skipped) {
      this.offset = Math.min(this.skipped.to, log.end);
      if (this.skipped.to <= log.end) this.skipped = undefined;
    }
    const isResized = this.sizeChange !== sizes.latest;
    const resize = isResized ? sizes.after(this.sizeChange) : undefined;
    const hasFallenOutOfLogs = this.offset < log.start || (isResized && !resize);
    if (hasFallenOutOfLogs) {
      this.takeSnapshot(true);
      return false;
    }
    if (resize && resize.offset <= this.offset) {
      this.sendSize(resize);
      return true;
    }
    const query = this.client.queries.next;
    if (query && query.offset <= this.offset) {
      this.client.queries.markNextSent();
      this.sendOutput(query.bytes);
      return true;
    }
    if (this.offset === log.end) {
      if (exitCode === undefined) {
        this.sendForPrediction();
      } else {
        this.stop();
        this.sink.exit(exitCode);
      }
      return false;
    }
    const maxBytes = this.window.frameRoom;
    if (this.batchTimer && !query && log.end - this.offset < maxBytes) return false;
    const until = Math.min(this.offset + maxBytes, query?.offset ?? log.end, resize?.offset ?? log.end);
    const data = log.read(this.offset, until);
    this.offset += data.length;
    this.sendOutput(data);
    return true;
  }

  /** These frames describe the end of the log, so they wait until the viewer has got there. */
  private sendForPrediction(): void {
    if (!this.echoWatch) return;
    const report = this.echoWatch.takeReport();
    if (report) this.sink.echoReport(report);
    const { log } = this.source;
    if (!this.needsShadow || log.longSequenceAfter(log.end)) return;
    this.needsShadow = false;
    this.phase = { kind: "awaiting-shadow" };
    void this.source.snapshot(0).then((data) => {
      if (this.phase.kind === "stopped") return;
      this.phase = { kind: "live" };
      if (data.length <= MAX_SHADOW_BYTES) this.sink.shadow(data, this.size);
      this.pump();
      this.source.updateFlowControl();
    });
  }

  private sendSize(change: SizeChange): void {
    this.needsShadow = true;
    this.sizeChange = change;
    this.client.lastSizeSent = change.serial;
    this.sink.resized(change.size);
  }

  private sendOutput(data: Uint8Array): void {
    this.window.sent(data.length);
    this.sink.output(data, this.offset);
    this.echoWatch?.noteOutput();
    if (data.length >= LARGE_FRAME_BYTES) {
      this.batchTimer ??= setTimeout(() => {
        this.batchTimer = undefined;
        this.pump();
        this.source.updateFlowControl();
      }, BATCH_MS);
    }
  }

  private sendSnapshotPart(snapshot: Extract<Phase, { kind: "snapshot" }>): void {
    const { sent, missedOutput } = snapshot;
    const data = snapshot.data.subarray(sent, sent + this.window.frameRoom);
    snapshot.sent += data.length;
    const isLast = snapshot.sent === snapshot.data.length;
    if (isLast) this.phase = { kind: "live" };
    this.window.sent(data.length);
    this.sink.snapshot({ data, first: sent === 0, endOffset: isLast ? this.offset : undefined, missedOutput });
  }

  private takeSnapshot(missedOutput: boolean): void {
    const { log, sizes } = this.source;
    const long = log.longSequenceAfter(log.end);
    this.skipped = long && long.from < log.end ? long : undefined;
    this.offset = log.end;
    this.phase = { kind: "awaiting-snapshot" };
    this.needsShadow = true;
    this.client.queries.answerUnsent();
    if (this.sizeChange !== sizes.latest) this.sendSize(sizes.latest);
    void this.source.snapshot(this.scrollback).then((data) => {
      if (this.phase.kind === "stopped") return;
      this.phase = { kind: "snapshot", data, sent: 0, missedOutput };
      this.pump();
      this.source.updateFlowControl();
    });
  }
}
