// An attachment's predicted echo: turns it on and off, and passes the agent's frames to the predictor.
//
// The predictor and its emulator are loaded only when they are needed. Until then, output costs one comparison here.
import type { ClientStream } from "#lib/rpc/stream.js";
import { KIB, MAX_SHADOW_BYTES, MIB } from "#proto/limits.js";
import type { AttachResponse, TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import type { PredictMode, TerminalSize } from "../attach-options.js";
import type { Predictor } from "./predictor.js";
import { RoundTrip } from "./round-trip.js";

const UNDERLINE_ABOVE_MS = 160;
/** More output than this within `FLOOD_PERIOD_MS` is a flood, which the shadow would only slow down. */
const FLOOD_BYTES = 128 * KIB;
const FLOOD_PERIOD_MS = 500;
/** A flood is over when a whole period has brought less than this. */
const CALM_BYTES = 32 * KIB;
/** A shadow counts as this much output, so that a stream of them is a flood too. */
const SHADOW_COST_BYTES = 8 * KIB;
/** An emulator keeps some of what it is given, such as hyperlinks, so it is replaced after this much output. */
const SHADOW_LIFE_BYTES = 4 * MIB;

type Stream = Pick<ClientStream<typeof TerminalService.method.attach>, "send">;

export class Prediction {
  /** Set while connected to an agent that supports prediction. */
  private stream: Stream | undefined;
  private readonly roundTrip = new RoundTrip(() => this.stream?.send({ frame: { case: "ping", value: {} } }));
  /** Set while it predicts. */
  private predictor: Predictor | undefined;
  private refreshTimer: ReturnType<typeof setTimeout> | undefined;
  private shadowBytes = 0;
  private periodStartedAt = 0;
  private periodBytes = 0;
  /** Set during a flood. */
  private floodTimer: ReturnType<typeof setInterval> | undefined;

  /** `show` writes to the user's terminal, in order with the output. */
  constructor(
    private mode: PredictMode,
    private size: TerminalSize,
    private readonly show: (data: Uint8Array) => void,
  ) {}

  private get isWanted(): boolean {
    return this.floodTimer === undefined && (this.mode === "always" || (this.mode === "auto" && this.roundTrip.isSlow));
  }

  setMode(mode: PredictMode): void {
    this.mode = mode;
    this.update();
  }

  /** `answerMs` is how long the stream took to open. */
  noteConnect(stream: Stream, answerMs: number): void {
    this.stream = stream;
    if (this.mode !== "never") this.roundTrip.noteStream(answerMs);
    if (this.predictor && this.isWanted) this.askAgent(true);
    this.update();
  }

  noteDisconnect(): void {
    this.roundTrip.noteDisconnect();
    this.stream = undefined;
    this.update();
  }

  noteInput(input: Uint8Array, endOffset: number): void {
    this.write(this.predictor?.noteInput(input, endOffset));
    if (this.stream && this.mode !== "never") this.roundTrip.noteInput();
  }

  /** It ignores the frames that are not about prediction. */
  noteFrame(frame: AttachResponse["frame"], writtenOffset: number): void {
    if (frame.case === "ping") {
      this.roundTrip.noteAnswer();
      this.update();
    } else if (frame.case === "shadow") {
      const { data, size } = frame.value;
      // At another viewer's size, the output wraps differently in the user's terminal.
      if (!size || !isSameSize(size, this.size) || data.length > MAX_SHADOW_BYTES) return;
      if (this.isFlooding(SHADOW_COST_BYTES)) return;
      this.write(this.predictor?.noteShadow(data, size, writtenOffset));
    } else if (frame.case === "echoReport") {
      const { settledOffset, isCanonical, canonicalOffset } = frame.value;
      const report = { settledOffset: Number(settledOffset), isCanonical, canonicalOffset: Number(canonicalOffset) };
      this.write(this.predictor?.noteReport(report, writtenOffset));
    }
  }

  noteSize(size: TerminalSize): void {
    const hasChanged = !isSameSize(size, this.size);
    this.size = size;
    if (!hasChanged || !this.predictor) return;
    this.dropShadow();
    // If the terminal has this size already, no resize brings a new shadow.
    this.askAgent(true);
  }

  /** Returns `data` as it is, or with the sequences around it that take the guesses away and draw them again. */
  aroundOutput(data: Uint8Array, writtenOffset: number): Uint8Array {
    if (this.isFlooding(data.length) || !this.predictor) return data;
    const { before, after } = this.predictor.noteOutput(data, writtenOffset);
    this.scheduleRefresh();
    this.shadowBytes += data.length;
    if (this.shadowBytes > SHADOW_LIFE_BYTES) this.askAgent(true);
    return before || after ? join(before, data, after) : data;
  }

  /** Call it before a resize or a snapshot is passed on. The agent then sends a new shadow. */
  dropShadow(): void {
    this.write(this.predictor?.dropShadow());
  }

  /** Takes every guess off the screen. */
  withdraw(): void {
    this.write(this.predictor?.withdraw());
  }

  /** Call it before `noteConnect` if some keys will never arrive. */
  forgetKeys(): void {
    this.stopPredictor();
  }

  stop(): void {
    this.stream = undefined;
    this.mode = "never";
    clearInterval(this.floodTimer);
    this.stopPredictor();
  }

  private update(): void {
    if (!this.isWanted) {
      this.stopPredictor();
    } else if (this.predictor) {
      this.predictor.underlines = !this.stream || this.roundTrip.ms > UNDERLINE_ABOVE_MS;
      this.write(this.predictor.refresh());
    } else if (this.stream) {
      // If an upgrade has removed the file from under this process, typing goes on without guesses.
      this.startPredictor().catch(() => {});
    }
  }

  private async startPredictor(): Promise<void> {
    const { Predictor } = await import("./predictor.js");
    if (this.predictor || !this.isWanted) return;
    this.predictor = new Predictor();
    this.askAgent(true);
    this.update();
  }

  private stopPredictor(): void {
    if (!this.predictor) return;
    this.dropShadow();
    this.predictor = undefined;
    clearTimeout(this.refreshTimer);
    this.askAgent(false);
  }

  /** The agent answers each "on" with a new shadow. */
  private askAgent(isOn: boolean): void {
    this.shadowBytes = 0;
    this.stream?.send({ frame: { case: "predict", value: { isOn } } });
  }

  /** Counts `bytes` of output, and stops predicting for as long as a flood lasts. */
  private isFlooding(bytes: number): boolean {
    this.periodBytes += bytes;
    if (!this.predictor) return this.floodTimer !== undefined;
    const now = performance.now();
    if (now - this.periodStartedAt > FLOOD_PERIOD_MS) {
      this.periodStartedAt = now;
      this.periodBytes = bytes;
    }
    if (this.periodBytes <= FLOOD_BYTES && !this.predictor.hasGivenUp) return false;
    this.floodTimer = setInterval(() => this.checkForCalm(), FLOOD_PERIOD_MS);
    this.update();
    return true;
  }

  private checkForCalm(): void {
    const isCalm = this.periodBytes < CALM_BYTES;
    this.periodBytes = 0;
    if (!isCalm) return;
    clearInterval(this.floodTimer);
    this.floodTimer = undefined;
    this.update();
  }

  private write(text: string | undefined): void {
    if (text) this.show(new TextEncoder().encode(text));
    if (this.predictor) this.scheduleRefresh();
  }

  private scheduleRefresh(): void {
    clearTimeout(this.refreshTimer);
    const ms = this.predictor?.refreshInMs;
    if (ms !== undefined) this.refreshTimer = setTimeout(() => this.write(this.predictor?.refresh()), Math.ceil(ms));
  }
}

function isSameSize(a: TerminalSize, b: TerminalSize): boolean {
  return a.cols === b.cols && a.rows === b.rows;
}

function join(before: string, data: Uint8Array, after: string): Uint8Array {
  const head = new TextEncoder().encode(before);
  const tail = new TextEncoder().encode(after);
  const joined = new Uint8Array(head.length + data.length + tail.length);
  joined.set(head);
  joined.set(data, head.length);
  joined.set(tail, head.length + data.length);
  return joined;
}
