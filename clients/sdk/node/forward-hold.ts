// The stream that a forward keeps open, to hold off the session's idle pause and to learn when the session has gone.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { PortService } from "#proto/netclode/v1/port_pb.js";
import type { Session } from "../session.js";
import { type Attempt, ReconnectLoop } from "../transport/reconnect.js";
import type { Rpc } from "../transport/rpc.js";
import type { ForwardedPort, ForwardOptions } from "./forward-options.js";

/**
 * Calls `onHeld` at each answer of the agent. After the first, it reconnects until `signal` aborts or it fails for
 * good.
 */
export function holdSession(
  rpc: Rpc,
  session: Session,
  ports: ForwardedPort[],
  options: ForwardOptions,
  onHeld: () => void,
  signal: AbortSignal,
): Promise<void> {
  let state: "starting" | "up" | "down" = "starting";
  /** Set if the latest try found the session paused or failed. It is reported in place of the broken stream. */
  let sessionError: NetclodeError | undefined;
  const connect = async (attempt: Attempt): Promise<void> => {
    sessionError = undefined;
    try {
      // This stream stays off the bulk connection, where a heartbeat could wait behind data.
      const stream = await rpc.open(PortService.method.hold, attempt);
      stream.send({ session: session.id, keepPaused: true, ports: ports.map(({ remote }) => remote) });
      stream.channel.end();
      for await (const { foreignPorts } of stream) {
        attempt.heard();
        if (state === "down") options.onReconnect?.();
        state = "up";
        for (const port of ports) {
          if (foreignPorts.includes(port.remote)) options.onForeignPort?.(port);
        }
        onHeld();
      }
    } catch (error) {
      if (!hasReason(error, "session-paused", "session-failed")) throw error;
      sessionError = error;
    }
    throw new NetclodeError("unavailable", "The stream ended.");
  };
  const onBreak = (error: NetclodeError): void => {
    if (state === "starting") throw sessionError ?? error;
    state = "down";
    options.onDisconnect?.(sessionError ?? error);
  };
  return new ReconnectLoop().run(connect, onBreak, signal);
}
