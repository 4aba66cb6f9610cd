// Sends one output stream of a command, up to the command's exit and no further.
import type { Readable } from "node:stream";
import { setImmediate as afterPoll } from "node:timers/promises";
import { Deferred, finishesWithin } from "#lib/base/waiting.js";
import { MIB } from "#proto/limits.js";

/**
 * How long output is still sent after the exit. A child in the background may hold the pipe open for good, but one that
 * only filters the output ends within this.
 */
const LINGER_MS = 100;
/** More than a pipe can hold, so whatever lies beyond was written after the exit. */
const MAX_LINGER_BYTES = 2 * MIB;

export interface OutputSink {
  /** False means that the channel is full. */
  send(data: Uint8Array): boolean;
  drained(): Promise<void>;
}

/** Later output is read and dropped, so that a server left in the background does not die of SIGPIPE. */
export async function sendOutput(source: Readable, sink: OutputSink, exited: Promise<unknown>): Promise<void> {
  const finished = new Deferred();
  /** How much has been read since the exit. Unset until then. */
  let lingerBytes: number | undefined;
  const resume = (): void => {
    source.resume();
  };
  const onData = (data: Buffer): void => {
    const hasRoom = sink.send(data);
    if (lingerBytes === undefined) {
      if (hasRoom) return;
      source.pause();
      sink.drained().then(resume, resume);
      return;
    }
    lingerBytes += data.length;
    if (lingerBytes <= MAX_LINGER_BYTES) return;
    source.off("data", onData);
    finished.resolve();
  };
  source.on("data", onData).on("error", finished.resolve).once("close", finished.resolve);
  await exited;
  // The rest is read without backpressure, so that a slow client cannot make the time run out.
  lingerBytes = 0;
  resume();
  await finishesWithin(finished.promise, LINGER_MS);
  // On a busy machine the timer can fire before the pipe has been polled.
  await afterPoll();
  source.off("data", onData);
}
