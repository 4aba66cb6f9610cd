// Serves the gateway's probes and Prometheus metrics. No label holds a session, a user or a host.
import { once } from "node:events";
import { createServer } from "node:http";
import { Counter, Gauge, Registry } from "prom-client";
import { addProcessMetrics } from "#lib/host/process-metrics.js";
import type { Gateway } from "./gateway.js";

const STATUS_PORT = 9090;

export async function serveStatus(gateway: Gateway, isReady: () => boolean): Promise<void> {
  const registry = registryOf(gateway);
  const server = createServer(async ({ url }, response) => {
    if (url === "/metrics")
      response.writeHead(200, { "content-type": registry.contentType }).end(await registry.metrics());
    else if (url === "/healthz") response.end("ok\n");
    else if (url === "/readyz" && isReady()) response.end("ok\n");
    else if (url === "/readyz") response.writeHead(503).end("draining\n");
    else response.writeHead(404).end("There are /metrics, /healthz and /readyz.\n");
  });
  await once(server.listen(STATUS_PORT), "listening");
}

function registryOf(gateway: Gateway): Registry {
  const registry = new Registry();
  const registers = [registry];
  new Gauge({
    name: "netclode_gateway_connections",
    help: "Open connections from sessions to this replica.",
    registers,
    collect() {
      this.set(gateway.connectionCount);
    },
  });
  new Counter({
    name: "netclode_gateway_events_total",
    help: "Attempts that were allowed, refused or past a limit, hosts that failed, and requests that got a secret.",
    labelNames: ["event"],
    registers,
    collect() {
      this.reset();
      for (const [event, count] of Object.entries(gateway.counts)) this.inc({ event }, count);
    },
  });
  addProcessMetrics(registers);
  return registry;
}
