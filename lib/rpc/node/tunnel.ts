// The two directions of a byte stream that a call carries. Each ends by itself, and goes at its reader's pace.
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";

export interface TunnelFrame {
  data: Uint8Array;
  end: boolean;
}

export async function sendAll(
  input: Readable,
  call: { write(frame: Partial<TunnelFrame>): Promise<void> },
): Promise<void> {
  for await (const data of input.iterator({ destroyOnReturn: false })) await call.write({ data });
  await call.write({ end: true });
}

/** Resolves once everything has been written. The caller ends `output`. */
export async function receiveAll(
  call: AsyncIterable<TunnelFrame>,
  output: Writable,
  first?: TunnelFrame,
): Promise<void> {
  const take = async ({ data, end }: TunnelFrame): Promise<boolean> => {
    if (data.length > 0)
      await new Promise<void>((resolve, reject) => output.write(data, (error) => (error ? reject(error) : resolve())));
    return end;
  };
  if (first && (await take(first))) return;
  for await (const frame of call) if (await take(frame)) return;
}

/** Tells the peer that the connection broke, so that it does not take a part for the whole. */
export function reset(socket: Socket): void {
  // libuv refuses to reset a socket that is shutting down.
  if (socket.writableEnded || socket.destroyed) socket.destroy();
  else socket.resetAndDestroy();
}
