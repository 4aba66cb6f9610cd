// An attachment's predicted echo: turns it on and off, and passes the agent's frames to the predictor.
//
// The predictor and its emulator are loaded only when they are needed. Until then, output costs one comparison here.
import type { ClientStream } from "#lib/rpc/stream.js";
import { KIB, MAX_COLS, MAX_ROWS } from "#proto/limits.js";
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

type Stream = Pick<ClientStream<typeof TerminalService.method.attach>, "send">;

export class Prediction {
  /** Set while connected to an agent that supports prediction. */
  private stream: Stream | undefined;
  private readonly roundTrip = new RoundTrip(() => this.stream?.send({ frame: { case: "ping", value: {} } }));
  /** Set while it predicts. */
  private predictor: Predictor | undefined;
  private refreshTimer: ReturnType<typeof setTimeout> | undefined;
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
    if (this.predictor) this.askAgent(true);
    this.update();
  }

  noteDisconnect(): void {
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
      // The sandbox is untrusted, and an emulator of any size that it names could use up the memory.
      if (!size || size.cols > MAX_COLS || size.rows > MAX_ROWS) return;
      this.write(this.predictor?.noteShadow(data, size, writtenOffset));
    } else if (frame.case === "echoReport") {
      const { settledOffset, isCanonical, canonicalOffset } = frame.value;
      const report = { settledOffset: Number(settledOffset), isCanonical, canonicalOffset: Number(canonicalOffset) };
      this.write(this.predictor?.noteReport(report, writtenOffset));
    }
  }

  noteSize(size: TerminalSize): void {
    this.size = size;
    this.write(this.predictor?.noteSize(size));
  }

  /** Returns `data` as it is, or with the sequences around it that take the guesses away and draw them again. */
  aroundOutput(data: Uint8Array, writtenOffset: number): Uint8Array {
    if (this.isFlooding(data) || !this.predictor) return data;
    const { before, after } = this.predictor.noteOutput(data, writtenOffset);
    this.scheduleRefresh();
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
    this.predictor = new Predictor(this.size);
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

  private askAgent(isOn: boolean): void {
    this.stream?.send({ frame: { case: "predict", value: { isOn } } });
  }

  /** Counts `data`, and stops predicting for as long as a flood lasts. */
  private isFlooding(data: Uint8Array): boolean {
    this.periodBytes += data.length;
    if (!this.predictor) return this.floodTimer !== undefined;
    const now = performance.now();
    if (now - this.periodStartedAt > FLOOD_PERIOD_MS) {
      this.periodStartedAt = now;
      this.periodBytes = data.length;
    }
    if (this.periodBytes <= FLOOD_BYTES) return false;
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

function join(before: string, data: Uint8Array, after: string): Uint8Array {
  const head = new TextEncoder().encode(before);
  const tail = new TextEncoder().encode(after);
  const joined = new Uint8Array(head.length + data.length + tail.length);
  joined.set(head);
  joined.set(data, head.length);
  joined.set(tail, head.length + data.length);
  return joined;
}
