// Pings a WebSocket, and ends it when the other end has gone silent. Browsers answer pings by themselves.
import type { WebSocket } from "ws";
import { Heartbeat } from "../heartbeat.js";

export function keepWebSocketAlive(socket: WebSocket, silenceMs?: number): void {
  const heartbeat = new Heartbeat({
    beat() {
      // While this end has stopped reading it can hear nothing, so the silence does not count. It still sends pings,
      // which tell the other end that it is alive.
      if (socket.isPaused) heartbeat.heard();
      if (socket.readyState === socket.OPEN) socket.ping();
    },
    dead: () => socket.terminate(),
    silenceMs,
  });
  for (const event of ["message", "ping", "pong"]) socket.on(event, () => heartbeat.heard());
  socket.once("close", () => heartbeat.stop());
}
