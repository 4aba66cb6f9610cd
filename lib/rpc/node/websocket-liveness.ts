// Pings a WebSocket, and ends it when the other end has gone silent. Browsers answer pings by themselves.
import type { WebSocket } from "ws";
import { Heartbeat } from "../heartbeat.js";

export function keepWebSocketAlive(socket: WebSocket, silenceMs?: number): void {
  const heartbeat = new Heartbeat({
    beat() {
      // An end that has stopped reading hears nothing, but its own pings still prove that it lives.
      if (socket.isPaused) heartbeat.heard();
      if (socket.readyState === socket.OPEN) socket.ping();
    },
    dead: () => socket.terminate(),
    silenceMs,
  });
  for (const event of ["message", "ping", "pong"]) socket.on(event, () => heartbeat.heard());
  socket.once("close", () => heartbeat.stop());
}
