// Ends a resumable command whose client is known not to come back. The agent sees only a break, and would wait.
import type { Http2Session } from "node:http2";
import { onAbort } from "#lib/base/waiting.js";
import type { Channel } from "#lib/rpc/channel.js";
import { Http2Channel } from "#lib/rpc/node/http2-channel.js";
import type { Http2Connection } from "#lib/rpc/node/http2-connection.js";
import { wasDroppedAsSilent } from "#lib/rpc/node/http2-settings.js";
import { type ExecRequest, ProcessService } from "#proto/netclode/v1/process_pb.js";

/** `signal` is the call's, which also aborts when its token ends or the control plane stops. */
export function stopIfAbandoned(
  { frame }: ExecRequest,
  client: Channel,
  signal: AbortSignal,
  agent: Http2Connection,
): void {
  if (frame.case !== "open" && frame.case !== "resume") return;
  const { id } = frame.value;
  const local = unixConnectionOf(client);
  const stop = (unlessResumed: boolean): void => {
    // If this fails, the agent still ends the command once it has waited.
    agent.call(ProcessService.method.stopExec, { id, unlessResumed }).catch(() => {});
  };
  onAbort(signal, ({ reason }) => {
    // The token or the share has ended, or the call has broken a limit.
    if (reason === "unauthenticated" || reason === "forbidden" || reason === "limit") stop(false);
    // No network lies behind a Unix socket, so a client that closes it has died, unless it has only dropped the call.
    else if (local && client.signal.aborted && !wasDroppedAsSilent(local)) stop(true);
  });
}

function unixConnectionOf(client: Channel): Http2Session | undefined {
  const connection = client instanceof Http2Channel ? client.connection : undefined;
  if (!connection || connection.destroyed) return undefined;
  // A TCP socket has an address for as long as it is open.
  return !connection.socket.destroyed && connection.socket.localAddress === undefined ? connection : undefined;
}
