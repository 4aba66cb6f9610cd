// A terminal that stays attached through broken connections: each byte arrives once and in order, both ways.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { Deferred, finishesWithin, onAbort } from "#lib/base/waiting.js";
import { decodeAttachResponse, encodeInput } from "#lib/rpc/attach-frames.js";
import { isRaisedByNetclode } from "#lib/rpc/status.js";
import { ACKNOWLEDGE_BYTES, DEFAULT_SCROLLBACK_LINES, MIB } from "#proto/limits.js";
import type { AttachResponse, Opened, Snapshot } from "#proto/netclode/v1/terminal_pb.js";
import { toActivity } from "../activity.js";
import { mayManage, type Session, shownName } from "../session.js";
import { type Attempt, ReconnectLoop } from "../transport/reconnect.js";
import { type Rpc, randomId } from "../transport/rpc.js";
import { EarlyStreamBlocked } from "../transport/transport.js";
import { toViewers } from "../viewer.js";
import type { AttachEnd, AttachOptions, PredictMode, TerminalSize } from "./attach-options.js";
import { InputQueue } from "./input-queue.js";
import {
  type AttachStream,
  type EarlyStream,
  isSameWindow,
  type OpenStream,
  openStream,
  wholeSize,
} from "./open-stream.js";
import { Prediction } from "./prediction/prediction.js";
import { agentSilenceAdvice, SilenceWatch } from "./silence-watch.js";
import { UrlOffers } from "./url-offers.js";

/** Past this, `write` asks its caller to wait. Past twice this, it throws. */
const MAX_UNSENT_BYTES = 8 * MIB;
/** Twice the largest credit window, so only an agent that ignores credit gets here. */
const MAX_UNDRAWN_BYTES = 4 * MIB;
/** How long a detach waits for the last input to arrive. */
const DETACH_MS = 1_000;
/** The first connection gets only a few tries, since giving up loses nothing yet. */
const FIRST_ATTEMPTS = 4;
/** A silent agent gets fewer tries, because each one lasts until the connection counts as dead. */
const FIRST_ATTEMPTS_IF_AGENT_SILENT = 2;
const TOO_OLD_TO_PREDICT = "The agent is too old to predict. Pause and resume to update it.";

/** A viewer of one terminal, as `terminals.attach` returns it. It reconnects by itself. */
export class Attachment {
  /**
   * Resolves when the shell exits, or after `detach`. It rejects if the signal aborts, if a reconnect finds the shell
   * gone, if the session is paused or deleted, or if the token or the share stops working.
   */
  readonly done: Promise<AttachEnd>;
  private readonly opened = new Deferred();
  private readonly loop = new ReconnectLoop();
  private readonly stopped = new AbortController();
  private readonly clientId: string;
  private readonly input = new InputQueue();
  private readonly prediction: Prediction;
  /** Set while `write` has asked its caller to wait. `drained` waits for it. */
  private inputDrained: Deferred | undefined;
  /** Set while `flush` waits. */
  private inputConfirmed: Deferred | undefined;
  /** Set between the agent's first frame and the end of that stream. */
  private stream: AttachStream | undefined;
  /**
   * Identifies the shell, so that a reconnect cannot reach another of the same name. Unset until the first connection.
   */
  private instance: string | undefined;
  /** Where a reconnect continues the output. It is unset while only a snapshot can bring the screen up to date. */
  private outputOffset: bigint | undefined;
  /** The output offset at which `redraw` was called. It is set until the snapshot has arrived. */
  private redrawnFrom: bigint | undefined;
  private undrawnBytes = 0;
  /** The bytes of the current stream that have been drawn, and not yet acknowledged to the agent. */
  private credit = 0;
  private size: TerminalSize;
  private hasFocus: boolean | undefined;
  private isDetaching = false;
  /** Whether the latest connection has heard nothing from the agent, although the control plane answers. */
  private isAgentSilent = false;

  private constructor(
    private readonly rpc: Rpc,
    readonly session: Session,
    private readonly options: AttachOptions,
    /** Unset once the first connection has taken it. */
    private early: EarlyStream | undefined,
  ) {
    this.clientId = early?.clientId ?? randomId();
    this.size = wholeSize(options.size);
    this.hasFocus = options.hasFocus;
    const predict = options.readOnly ? "never" : (options.predict ?? "never");
    this.prediction = new Prediction(predict, this.size, (data) => this.drawGuess(data));
    this.done = this.run();
    this.done.then(() => this.opened.resolve(), this.opened.reject);
  }

  /** @internal */
  static async open(rpc: Rpc, session: Session, options: AttachOptions, early?: EarlyStream): Promise<Attachment> {
    const attachment = new Attachment(rpc, session, options, early);
    await attachment.opened.promise;
    return attachment;
  }

  /**
   * Types `data`. While the connection is down, it is kept and sent later. Returns false once 8 MiB are waiting: await
   * `drained()` before writing more. Throws "limit" past 16 MiB, and "forbidden" for a read-only viewer.
   */
  write(data: Uint8Array | string): boolean {
    if (this.options.readOnly) throw new NetclodeError("forbidden", "A read-only viewer cannot type.");
    if (this.isDetaching || this.stopped.signal.aborted) return true;
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    if (this.input.unsentBytes + bytes.length > 2 * MAX_UNSENT_BYTES) {
      throw new NetclodeError(
        "limit",
        `More than ${(2 * MAX_UNSENT_BYTES) / MIB} MiB of input would be waiting. Send it in parts.`,
      );
    }
    this.input.push(bytes);
    this.sendInput();
    this.prediction.noteInput(bytes, this.input.endOffset);
    if (this.input.unsentBytes < MAX_UNSENT_BYTES) return true;
    this.inputDrained ??= new Deferred();
    return false;
  }

  /** Resolves when `write` has room again, or the attachment is over. */
  async drained(): Promise<void> {
    await this.inputDrained?.promise;
  }

  /**
   * How much of what was written is not known to have reached the terminal.
   *
   * @internal
   */
  get unconfirmedBytes(): number {
    return this.input.unconfirmedBytes;
  }

  /**
   * Resolves when all input has reached the terminal or was dropped as too old, or when the attachment is over.
   *
   * @internal
   */
  async flush(): Promise<void> {
    if (this.unconfirmedBytes === 0 || this.stopped.signal.aborted) return;
    this.inputConfirmed ??= new Deferred();
    this.askForConfirmation();
    await this.inputConfirmed.promise;
  }

  /** Sets this viewer's size, and asks the terminal to take it. A read-only viewer does not resize the terminal. */
  resize(size: TerminalSize): void {
    this.size = wholeSize(size);
    this.prediction.noteSize(this.size);
    if (!this.options.readOnly) this.stream?.send({ frame: { case: "resize", value: this.size } });
  }

  /** Says whether the user is looking at this viewer. Gaining the focus counts as having seen a result. */
  setFocus(hasFocus: boolean): void {
    this.hasFocus = hasFocus;
    this.stream?.send({ frame: { case: "focus", value: { hasFocus } } });
  }

  /** Changes what the option `predict` has set. */
  setPredict(mode: PredictMode): void {
    if (!this.options.readOnly) this.prediction.setMode(mode);
  }

  /**
   * Ends the attachment, and leaves the shell running. It also works while the connection is down, and `done` then
   * says how much input may be lost.
   */
  async detach(): Promise<void> {
    this.isDetaching = true;
    this.sendInput();
    const ended = this.done.catch(() => {});
    if (this.stream) await finishesWithin(ended, DETACH_MS);
    this.stopped.abort();
    await ended;
  }

  /** Drops the connection and does no work until `resume`, which carries on where it left off. */
  suspend(): void {
    this.prediction.withdraw();
    this.loop.suspend();
  }

  /** Ends a suspension, or the wait before the next try to reconnect. */
  resume(): void {
    this.loop.resume();
  }

  /**
   * Asks for the whole screen again, which arrives after a call of `onReset`. Use it when something else has drawn over
   * the screen. It also ends a suspension.
   */
  redraw(): void {
    if (this.isDetaching) return;
    this.suspend();
    this.redrawnFrom ??= this.outputOffset;
    this.outputOffset = undefined;
    this.loop.resume();
  }

  private async run(): Promise<AttachEnd> {
    const stopListening = onAbort(this.options.signal, (error) => this.stopped.abort(error));
    let failures = 0;
    const onBreak = (error: NetclodeError): void => {
      if (this.isDetaching) throw error;
      if (this.instance !== undefined) {
        this.options.onDisconnect?.(error);
        return;
      }
      failures++;
      if (this.isAgentSilent && failures >= FIRST_ATTEMPTS_IF_AGENT_SILENT)
        throw new NetclodeError("unavailable", agentSilenceAdvice(this.session), { cause: error });
      if (failures >= FIRST_ATTEMPTS) throw error;
    };
    try {
      return await this.loop.run((attempt) => this.connect(attempt), onBreak, this.stopped.signal);
    } catch (error) {
      if (this.isDetaching) return { kind: "detached", unsentBytes: this.input.unconfirmedBytes };
      // The session existed when the attach began. A control plane that did not see the delete only calls it unknown.
      if (hasReason(error, "session-not-found")) {
        const otherCause = mayManage(this.session) ? "" : ", or is no longer shared with you";
        throw new NetclodeError(error.reason, `Session ${shownName(this.session)} was deleted${otherCause}.`);
      }
      throw error;
    } finally {
      stopListening();
      this.early?.abort(this.stopped.signal.reason);
      this.prediction.stop();
      this.stopped.abort();
      this.inputDrained?.resolve();
      this.inputConfirmed?.resolve();
    }
  }

  private async connect(attempt: Attempt): Promise<AttachEnd> {
    this.isAgentSilent = false;
    let isOpen = false;
    const silenceWatch = new SilenceWatch(this.rpc, this.session, attempt.signal, (found) => {
      // Until a stream has got past the proxies, the agent has been asked nothing.
      const silence = found === "agent" && !isOpen ? "link" : found;
      this.isAgentSilent = silence === "agent";
      this.options.onSilence?.(silence);
    });
    const isEarly = this.early !== undefined;
    const open = await this.openStream(attempt.signal);
    isOpen = true;
    attempt.sendHeartbeat = () => open.stream.send({ frame: { case: "heartbeat", value: {} } });
    return this.receive(open, attempt, silenceWatch).catch((error: NetclodeError) => {
      if (error instanceof EarlyStreamBlocked) this.isAgentSilent = false;
      // A proxy may refuse an early stream in any way that it likes. The next one takes a route that is known to work.
      const mayBeProxy = isEarly && this.instance === undefined && !isRaisedByNetclode(error);
      throw mayBeProxy ? new NetclodeError("unavailable", error.message, { cause: error }) : error;
    });
  }

  private openStream(signal: AbortSignal): Promise<OpenStream> {
    const { early, options, instance, clientId, outputOffset, size, hasFocus } = this;
    this.early = undefined;
    if (early) {
      onAbort(signal, early.abort);
      return early.opening;
    }
    const resume = instance === undefined ? undefined : { instance, outputOffset };
    const opensLinks = options.onOpenLink !== undefined;
    return openStream(this.rpc, this.session.id, options, { clientId, size, hasFocus, resume, opensLinks, signal });
  }

  /** Handles the agent's frames until the stream ends. */
  private receive(open: OpenStream, attempt: Attempt, silenceWatch: SilenceWatch): Promise<AttachEnd> {
    const { stream } = open;
    const ended = new Deferred<AttachEnd>();
    const urlOffers = new UrlOffers(this.options.readOnly ? undefined : this.options.onOpenLink?.bind(this.options));
    stream.channel.listen({
      message: (bytes) => {
        const response = decodeAttachResponse(bytes);
        attempt.heard();
        try {
          silenceWatch.heard();
          const { frame, inputWritten } = response;
          if (frame.case === "opened") this.onOpened(open, frame.value, Number(inputWritten));
          else if (frame.case === "exit") this.onExit(stream, ended, frame.value.code);
          else if (frame.case === "linkOffer")
            urlOffers.receive(frame.value, (value) => stream.send({ frame: { case: "linkAnswer", value } }));
          else this.onFrame(stream, response);
        } catch (error) {
          // Trying again would only run the caller's failing handler again.
          throw NetclodeError.from(error, "failed");
        }
      },
      end: (error) => {
        if (error || !this.isDetaching) {
          ended.reject(error ?? new NetclodeError("unavailable", "The stream ended."));
          return;
        }
        // The agent ends the stream cleanly only after our half-close, so it has all the input that was sent.
        ended.resolve({ kind: "detached", unsentBytes: this.input.unsentBytes });
      },
    });
    return ended.promise.finally(() => {
      this.stream = undefined;
      this.prediction.noteDisconnect();
      urlOffers.withdraw();
    });
  }

  private onOpened({ stream, size: sentSize, sentAt }: OpenStream, opened: Opened, inputWritten: number): void {
    const isReconnect = this.instance !== undefined;
    this.instance = opened.instance;
    this.stream = stream;
    this.credit = 0;
    if (opened.created) this.outputOffset = 0n;
    const typedOffset = this.input.endOffset;
    const dropped = this.input.restart(Number(opened.inputReceived), inputWritten);
    if (this.input.endOffset !== typedOffset) this.prediction.forgetKeys();
    const size = { cols: opened.size?.cols ?? 0, rows: opened.size?.rows ?? 0 };
    this.options.onConnect?.({ isReconnect, isNewShell: opened.created, size });
    if (opened.notice) this.options.onNotice?.(printable(opened.notice));
    if (dropped > 0)
      this.options.onNotice?.(`Dropped ${dropped} bytes typed while the link was down, so that they do not run late.`);
    if (!isSameWindow(this.size, sentSize)) this.resize(this.size);
    // The focus may have changed since the first frame was sent.
    if (this.hasFocus !== undefined) this.setFocus(this.hasFocus);
    this.sendInput();
    if (this.inputConfirmed) this.askForConfirmation();
    if (opened.supportsPrediction) this.prediction.noteConnect(stream, performance.now() - sentAt);
    else if (!isReconnect && this.options.predict === "always") this.options.onNotice?.(TOO_OLD_TO_PREDICT);
    this.opened.resolve();
  }

  private onFrame(stream: AttachStream, { frame, inputWritten }: AttachResponse): void {
    const writtenOffset = Number(inputWritten);
    if (frame.case === "output") {
      this.outputOffset = frame.value.endOffset;
      this.draw(stream, frame.value.data, this.prediction.aroundOutput(frame.value.data, writtenOffset));
    } else if (frame.case === "snapshot") {
      this.prediction.dropShadow();
      this.onSnapshot(stream, frame.value);
    } else if (frame.case === "resized") {
      this.prediction.dropShadow();
      this.options.onResize?.({ cols: frame.value.cols, rows: frame.value.rows });
    } else if (frame.case === "activity") {
      this.options.onActivity?.(toActivity(frame.value.activity), { isReported: frame.value.isReported });
    } else if (frame.case === "otherViewers") {
      this.options.onViewers?.(toViewers(frame.value.viewers));
    } else {
      this.prediction.noteFrame(frame, writtenOffset);
    }
    this.input.confirm(writtenOffset);
    this.sendInput();
  }

  private onSnapshot(stream: AttachStream, { first, missedOutput, endOffset, data }: Snapshot): void {
    // A redraw skips the output that was printed since it was asked for. Each line takes at least one byte, so none is
    // lost unless more bytes were skipped than the snapshot restores lines.
    const skippedBytes = endOffset === undefined ? 0 : Number(endOffset - (this.redrawnFrom ?? endOffset));
    const mayHaveLostLines = skippedBytes > (this.options.scrollback ?? DEFAULT_SCROLLBACK_LINES);
    if (endOffset !== undefined) this.redrawnFrom = undefined;
    this.outputOffset = endOffset;
    if (first) this.options.onReset?.({ missedOutput: missedOutput || mayHaveLostLines });
    else if (mayHaveLostLines) this.options.onNotice?.("Some output scrolled by before this redraw.");
    this.draw(stream, data);
  }

  private onExit(stream: AttachStream, ended: Deferred<AttachEnd>, code: number): void {
    stream.channel.end();
    ended.resolve({ kind: "exited", code });
  }

  /** `withGuesses` is what to draw in place of `data`. The agent is owed credit only for what it has sent. */
  private draw(stream: AttachStream, data: Uint8Array, withGuesses = data): void {
    const { length } = data;
    const drawn = (): void => {
      const wasOverLimit = this.undrawnBytes > MAX_UNDRAWN_BYTES;
      this.undrawnBytes -= length;
      if (wasOverLimit && this.undrawnBytes <= MAX_UNDRAWN_BYTES) this.stream?.channel.resume();
      if (stream !== this.stream) return;
      this.credit += length;
      if (this.credit < ACKNOWLEDGE_BYTES) return;
      stream.send({ frame: { case: "credit", value: { bytes: this.credit } } });
      this.credit = 0;
    };
    this.undrawnBytes += length;
    const drawing = this.options.onOutput(withGuesses);
    if (drawing instanceof Promise) drawing.then(drawn, (error: unknown) => this.stopped.abort(error));
    else drawn();
    if (this.undrawnBytes > MAX_UNDRAWN_BYTES) stream.channel.pause();
  }

  /** Timers draw guesses too, so an error of the caller's handler cannot be left to whoever called this. */
  private drawGuess(data: Uint8Array): void {
    new Promise((resolve) => resolve(this.options.onOutput(data))).catch((error) => this.stopped.abort(error));
  }

  /** Every frame of the agent's confirms input. Without this one, keys that have no echo would wait for a heartbeat. */
  private askForConfirmation(): void {
    this.stream?.send({ frame: { case: "ping", value: {} } });
  }

  private sendInput(): void {
    const { stream, input } = this;
    if (!stream) return;
    for (let chunk = input.take(); chunk; chunk = input.take()) {
      stream.channel.send(encodeInput(chunk.offset, chunk.data));
    }
    if (this.isDetaching && input.unsentBytes === 0) stream.channel.end();
    if (input.unconfirmedBytes === 0) {
      this.inputConfirmed?.resolve();
      this.inputConfirmed = undefined;
    }
    if (input.unsentBytes >= MAX_UNSENT_BYTES) return;
    this.inputDrained?.resolve();
    this.inputDrained = undefined;
  }
}
