// HTTP/2 settings and liveness, the same on both ends of both hops.
import type { Http2Session, Http2Stream, SessionOptions } from "node:http2";
import { DEAD_LINK_MS, KIB, MIB } from "../../../proto/limits.js";
import { Heartbeat } from "../heartbeat.js";

/** The default of 64 KiB allows under 1 MB/s at a 50 ms round trip. This is also what a stalled stream holds. */
const STREAM_WINDOW_BYTES = 4 * MIB;
/** For a user whose streams already hold much. It still allows 5 MB/s for each at a 50 ms round trip. */
const NARROW_STREAM_WINDOW_BYTES = 256 * KIB;
export const CONNECTION_WINDOW_BYTES = 16 * MIB;

export const HTTP2_OPTIONS = {
  settings: { initialWindowSize: STREAM_WINDOW_BYTES, maxFrameSize: 256 * KIB, maxConcurrentStreams: 2048 },
  /** In megabytes. Past it Node refuses new streams, and the default of 10 is less than three full windows. */
  maxSessionMemory: 256,
} satisfies SessionOptions;

/** Sets how much each of a connection's streams may receive unread. False means that it must be tried again later. */
export function setStreamWindows(session: Http2Session, width: "narrow" | "wide"): boolean {
  if (session.destroyed || session.closed) return true;
  // Node ends a connection that has too many changes unconfirmed.
  if (session.connecting || session.pendingSettingsAck) return false;
  session.settings({ initialWindowSize: width === "narrow" ? NARROW_STREAM_WINDOW_BYTES : STREAM_WINDOW_BYTES });
  return true;
}

/**
 * Widens a connection's window, and pings it while it has streams: one that stays silent is destroyed.
 * An idle connection runs no timer. Call the result with each stream.
 */
export function tendConnection(session: Http2Session, silenceMs = DEAD_LINK_MS): (stream: Http2Stream) => void {
  const widen = (): void => {
    if (!session.destroyed) session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
  };
  if (session.connecting) session.once("connect", widen);
  else widen();

  let streams = 0;
  let bytesRead = 0;
  let isPinging = false;
  let heartbeat: Heartbeat | undefined;
  const beat = (): void => {
    if (session.destroyed || session.connecting) return;
    // On a slow link the answer to a ping queues behind data, so any byte counts as life.
    if (session.socket.bytesRead !== bytesRead) heartbeat?.heard();
    bytesRead = session.socket.bytesRead;
    if (isPinging) return;
    isPinging = true;
    session.ping((error) => {
      isPinging = false;
      if (error || session.destroyed) return;
      bytesRead = session.socket.bytesRead;
      heartbeat?.heard();
    });
  };
  return (stream) => {
    if (streams++ === 0) heartbeat = new Heartbeat({ beat, dead: (error) => session.destroy(error), silenceMs });
    stream.once("close", () => {
      if (--streams === 0) heartbeat?.stop();
    });
  };
}
