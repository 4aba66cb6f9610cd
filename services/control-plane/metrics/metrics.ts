// Prometheus metrics, on a port of their own. No label holds a user's or a session's name.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { addProcessMetrics } from "#lib/host/process-metrics.js";
import type { Guard } from "#lib/rpc/node/router.js";
import type { ListenAddress } from "#lib/urls/listen-address.js";
import type { BufferBudget } from "../buffers/buffer-budget.js";
import { sendText } from "../http/routes.js";
import type { Sessions, Status } from "../sessions/sessions.js";

const STATUSES: readonly Status[] = ["starting", "ready", "pausing", "paused", "error"];

export class Metrics {
  private readonly registry = new Registry();
  private readonly registers = [this.registry];
  private readonly openCalls = new Gauge({
    name: "netclode_open_calls",
    help: "Calls under way on this replica. Those of Attach are its attached terminals.",
    labelNames: ["method"],
    registers: this.registers,
  });
  private readonly calls = new Counter({
    name: "netclode_calls_total",
    help: "Calls that have ended, by their error's reason, or ok.",
    labelNames: ["method", "outcome"],
    registers: this.registers,
  });
  private readonly unarySeconds = new Histogram({
    name: "netclode_unary_call_seconds",
    help: "How long calls without a stream take.",
    labelNames: ["method"],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: this.registers,
  });
  private readonly notifications = new Counter({
    name: "netclode_notifications_total",
    help: "Attempts to deliver a notification or a test, by the target's format and the outcome.",
    labelNames: ["format", "outcome"],
    registers: this.registers,
  });
  private server: Server | undefined;

  constructor(sessions: Sessions, budget: BufferBudget) {
    const { registers } = this;
    new Gauge({
      name: "netclode_sessions",
      help: "Sessions by status. Every replica reports them all.",
      labelNames: ["status"],
      registers,
      collect() {
        const statuses = sessions.allStatuses();
        for (const status of STATUSES) this.set({ status }, statuses.filter((other) => other === status).length);
      },
    });
    new Gauge({
      name: "netclode_buffered_bytes",
      help: "Bytes that wait in this replica, of those that NETCLODE_BUFFER_MEMORY allows.",
      registers,
      collect() {
        this.set(budget.heldBytes);
      },
    });
    addProcessMetrics(registers);
  }

  /** Counts the calls that pass through `guard`, the refused ones included. */
  counting<Context>(guard: Guard<Context>): Guard<Context> {
    return async (call, run) => {
      const labels = { method: call.method.name };
      const stopTimer = call.method.methodKind === "unary" ? this.unarySeconds.startTimer(labels) : undefined;
      let outcome = "ok";
      this.openCalls.inc(labels);
      try {
        return await guard(call, run);
      } catch (error) {
        outcome = NetclodeError.from(error).reason;
        throw error;
      } finally {
        stopTimer?.();
        this.openCalls.dec(labels);
        this.calls.inc({ ...labels, outcome });
      }
    };
  }

  countNotification(format: string, outcome: string): void {
    this.notifications.inc({ format, outcome });
  }

  /** Returns the port. */
  async listen(address: ListenAddress): Promise<number> {
    const server = createServer(async (request, response) => {
      if (request.url !== "/metrics") {
        sendText(response, 404, "Metrics are at /metrics.");
        return;
      }
      response.writeHead(200, { "content-type": this.registry.contentType }).end(await this.registry.metrics());
    });
    this.server = server;
    await once(server.listen(address), "listening").catch((error: unknown) => {
      throw new NetclodeError("failed", `Cannot serve metrics: ${messageOf(error)}. Change NETCLODE_METRICS_LISTEN.`);
    });
    return (server.address() as { port: number }).port;
  }

  close(): void {
    this.server?.close().closeAllConnections();
  }
}
