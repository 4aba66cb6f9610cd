// Where a request comes from, as far as the server can tell.
import type { HttpRequest } from "./http-handler.js";

export interface CallOrigin {
  /** The address that connected, or "socket" for a Unix socket. */
  from: string;
  /** The header X-Forwarded-For. The client writes it, and each proxy adds to its end. */
  forwardedFor: string;
}

/** Call it as the request arrives. A socket that has closed no longer has an address. */
export function originOf({ socket, headers }: HttpRequest): CallOrigin {
  return {
    from: socket.remoteAddress?.replace(/^::ffff:/, "") ?? "socket",
    forwardedFor: String(headers["x-forwarded-for"] ?? ""),
  };
}
