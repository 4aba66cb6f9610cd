// Puts the control plane together on a backend, and takes it down gracefully.
import type { ListenAddress } from "../../proto/listen-address.js";
import type { Logger } from "../../proto/node/logger.js";
import { packagePath } from "../../proto/node/package-path.js";
import { Router } from "../../proto/node/router.js";
import { VERSION } from "../../proto/version.js";
import { Agents } from "./agents/agents.js";
import { BufferBudget } from "./api/buffer-budget.js";
import { Calls } from "./api/calls.js";
import { httpRoutes } from "./api/http-routes.js";
import { Listeners } from "./api/listeners.js";
import { OriginPolicy } from "./api/origin-policy.js";
import { pageAddresses } from "./api/page-addresses.js";
import { addReflection } from "./api/reflection.js";
import { addRelay } from "./api/relay.js";
import { addSessionService } from "./api/session-service.js";
import { addTokenService } from "./api/token-service.js";
import { WebAssets } from "./api/web-assets.js";
import { webSocketBridge } from "./api/websocket-bridge.js";
import type { Backend } from "./sessions/backend.js";
import { pauseIdleSessions } from "./sessions/idle-pause.js";
import { Sessions } from "./sessions/sessions.js";
import type { Settings } from "./settings.js";
import { Tokens } from "./tokens/tokens.js";

/** Where the control plane runs. */
export interface Host {
  backend: Backend;
  /** The first of these that is free is used. */
  addresses: ListenAddress[];
  /** A Unix socket to serve as well. */
  socketPath?: string;
  /** Applies unless NETCLODE_IDLE_PAUSE is set. Zero never pauses. */
  defaultIdlePauseMs: number;
}

export interface ControlPlane {
  url: string;
  /** Ends streams so that their clients reconnect elsewhere. Sessions keep running. */
  stop(): Promise<void>;
}

export async function startControlPlane(settings: Settings, host: Host, log: Logger): Promise<ControlPlane> {
  const { backend } = host;
  const tokens = await Tokens.open(backend.credentials, log);
  const budget = new BufferBudget(settings.NETCLODE_BUFFER_MEMORY, log);
  const agents = new Agents(backend, budget);
  const limitMs = settings.NETCLODE_IDLE_PAUSE ?? host.defaultIdlePauseMs;
  const limits = {
    sessionsPerUser: settings.NETCLODE_MAX_SESSIONS_PER_USER,
    cpus: settings.NETCLODE_MAX_CPUS,
    memoryBytes: settings.NETCLODE_MAX_MEMORY,
    diskBytes: settings.NETCLODE_MAX_DISK,
  };
  const sessions = new Sessions(backend, agents, log, limits, limitMs);

  const calls = new Calls(tokens, budget, log);
  const { NETCLODE_METRICS_LISTEN: metricsAddress } = settings;
  const metrics = metricsAddress && new (await import("./api/metrics.js")).Metrics(sessions, budget);
  const router = new Router(metrics?.counting(calls.guard) ?? calls.guard);
  addSessionService(router, sessions);
  addTokenService(router, tokens, () => pageAddresses(url, host.addresses, settings.NETCLODE_PUBLIC_URL));
  addRelay(router, { sessions, agents, log });
  addReflection(router);

  const origins = new OriginPolicy(host.addresses, settings.NETCLODE_PUBLIC_URL);
  const { NETCLODE_TLS_CERT_FILE: certFile, NETCLODE_TLS_KEY_FILE: keyFile } = settings;
  const web = new WebAssets(packagePath("dist/web"));
  const listeners = new Listeners(
    httpRoutes({ router, origins, web, budget, isReady: () => !calls.isDraining }),
    webSocketBridge(router, origins, budget),
    log,
  );
  const url = await listeners.listen(host.addresses, certFile && keyFile ? { certFile, keyFile } : undefined);
  if (host.socketPath) await listeners.listenOnSocket(host.socketPath);
  const metricsPort = metricsAddress && (await metrics?.listen(metricsAddress));
  if (limitMs > 0) backend.lead((signal) => pauseIdleSessions({ backend, agents, limitMs, log }, signal));
  log.info({ url, metricsPort, version: VERSION, backend: settings.NETCLODE_BACKEND }, "control plane listening");

  return {
    url,
    async stop() {
      log.info("control plane stopping");
      await listeners.close(calls.drain());
      metrics?.close();
      sessions.close();
      agents.close();
      await backend.close();
    },
  };
}
