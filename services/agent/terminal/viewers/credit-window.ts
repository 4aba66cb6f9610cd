// How much output may be on its way to one viewer.
//
// A client gives credit for the bytes that it has drawn. Too small a window leaves a connection with a long round trip
// idle, and too large a one puts Ctrl+C seconds behind a flood. So the window is as much as the viewer draws in a
// little more than its fastest round trip.
import { ACKNOWLEDGE_BYTES, KIB, MIB } from "#proto/limits.js";

const FIRST_WINDOW_BYTES = 128 * KIB;
/** More than a client may owe without sending credit, or the two would wait for each other. */
const MIN_WINDOW_BYTES = 2 * ACKNOWLEDGE_BYTES;
/** Half the log, so that what was in flight when a connection broke can be replayed. */
const MAX_WINDOW_BYTES = 2 * MIB;
/**
 * A fast viewer may turn slow at any moment, and Ctrl+C then waits until it has drawn a whole window. So the window is
 * at most this large, plus what each millisecond of the round trip needs.
 */
const NEARBY_WINDOW_BYTES = 512 * KIB;
const WINDOW_BYTES_PER_MS = 32 * KIB;
const MAX_FRAME_BYTES = 128 * KIB;
/** How long output may queue on the way. It covers a terminal that draws in bursts, and lets the window grow. */
const MIN_SLACK_MS = 50;

interface Frame {
  /** How many bytes had been sent in all, with this frame. */
  end: number;
  sentAt: number;
  /** How many bytes were waiting for credit just after it was sent. */
  owed: number;
}

export class CreditWindow {
  private size = FIRST_WINDOW_BYTES;
  private sentBytes = 0;
  private drawnBytes = 0;
  /** The frames that have not been credited in full, oldest first. */
  private readonly frames: Frame[] = [];
  private fastestMs = Number.POSITIVE_INFINITY;

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** How many more bytes may be sent. */
  get room(): number {
    return Math.max(0, this.size - (this.sentBytes - this.drawnBytes));
  }

  /** The most that the next frame may hold. Credit returns frame by frame, so a window needs several. */
  get frameRoom(): number {
    return Math.min(this.room, MAX_FRAME_BYTES, Math.max(ACKNOWLEDGE_BYTES, this.size >> 2));
  }

  sent(bytes: number): void {
    this.sentBytes += bytes;
    const last = this.frames.at(-1);
    // Tiny frames share an entry, which bounds the list.
    if (last && Math.floor(last.end / KIB) === Math.floor(this.sentBytes / KIB)) this.frames.pop();
    this.frames.push({ end: this.sentBytes, sentAt: this.now(), owed: this.sentBytes - this.drawnBytes });
  }

  /** Credit for more than was sent is ignored. */
  drawn(credit: number): void {
    this.drawnBytes = Math.min(this.sentBytes, this.drawnBytes + credit);
    let frame: Frame | undefined;
    while (this.frames[0] && this.frames[0].end <= this.drawnBytes) frame = this.frames.shift();
    if (frame) this.adjustSize(frame);
  }

  /** Fits the window to the round trip of a frame whose credit has just arrived. */
  private adjustSize(frame: Frame): void {
    const roundTripMs = Math.max(1, this.now() - frame.sentAt);
    // With so little output in flight, nothing was queued. A longer trip then means that the network has become slower.
    const wasUnqueued = this.size === MIN_WINDOW_BYTES && frame.owed <= MIN_WINDOW_BYTES;
    this.fastestMs = wasUnqueued ? roundTripMs : Math.min(this.fastestMs, roundTripMs);
    const goalMs = this.fastestMs + Math.max(MIN_SLACK_MS, this.fastestMs / 2);
    const idealSize = Math.round(frame.owed * Math.min(4, goalMs / roundTripMs));
    // Only a slow trip shrinks the window. A quick one with little in flight shows only that the program printed
    // little.
    const size = roundTripMs > goalMs ? Math.min(this.size, idealSize) : Math.max(this.size, idealSize);
    const maxSize = Math.min(MAX_WINDOW_BYTES, NEARBY_WINDOW_BYTES + Math.round(this.fastestMs * WINDOW_BYTES_PER_MS));
    this.size = Math.max(MIN_WINDOW_BYTES, Math.min(maxSize, size));
  }
}
