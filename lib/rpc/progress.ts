// Sends a stream's progress at a bounded rate, and repeats it so that the stream is never silent.
import { Throttle } from "#lib/base/throttle.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";

const MIN_GAP_MS = 100;

interface ProgressStream {
  channel: { unsentBytes: number };
  send(message: { progress: string }): boolean;
}

/** Runs `work`, and gives it the function that reports its progress. */
export async function withProgress<Result>(
  stream: ProgressStream,
  first: string,
  work: (onProgress: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  let progress = first;
  const sending = new Throttle(MIN_GAP_MS, () => {
    // A reader that has fallen behind needs no more of these.
    if (stream.channel.unsentBytes === 0) stream.send({ progress });
  });
  const heartbeat = setInterval(() => sending.request(), HEARTBEAT_INTERVAL_MS / 2);
  sending.request();
  try {
    return await work((text) => {
      progress = text;
      sending.request();
    });
  } finally {
    clearInterval(heartbeat);
    sending.cancel();
  }
}
