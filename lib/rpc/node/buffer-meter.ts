// How the parts of a server report the bytes that wait in them, so that one memory limit can cover them all.
import type { Http2Session } from "node:http2";

/** Something that buffers bytes, such as a channel or a request's body. */
export interface Metered {
  readonly heldBytes: number;
  /** The HTTP/2 connection whose stream windows decide how much can arrive here unread. */
  readonly connection?: Http2Session | undefined;
  /** Set by the meter. It must be called whenever `heldBytes` may have risen past a KiB. */
  onTraffic?: (() => void) | undefined;
}

/** Sums the buffers that belong to one call. */
export interface Meter {
  add(buffer: Metered): void;
}
