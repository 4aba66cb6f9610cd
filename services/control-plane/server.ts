// Puts the control plane together on a backend, and takes it down gracefully.

import { VERSION } from "#lib/base/version.js";
import type { Logger } from "#lib/host/logger.js";
import { packagePath } from "#lib/host/package-path.js";
import { Router } from "#lib/rpc/node/router.js";
import type { ListenAddress } from "#lib/urls/listen-address.js";
import { storeActivities } from "./activity/activity-writer.js";
import { StoredActivities } from "./activity/stored-activities.js";
import { Agents } from "./agents/agents.js";
import { followAllAgents } from "./agents/all-agent-events.js";
import { addAuditService } from "./api/audit-service.js";
import { CallGuard } from "./api/call-guard.js";
import { addClusterService } from "./api/cluster-service.js";
import { addNetworkService } from "./api/network-service.js";
import { addNotificationService } from "./api/notification-service.js";
import { addPreviewService } from "./api/preview-service.js";
import { addReflection } from "./api/reflection.js";
import { addSecretService } from "./api/secret-service.js";
import { addSessionService } from "./api/session-service.js";
import { addShareService } from "./api/share-service.js";
import { addSnapshotService } from "./api/snapshot-service.js";
import { addTokenService } from "./api/token-service.js";
import { addUnpulledWorkService } from "./api/unpulled-work-service.js";
import { addVariableService } from "./api/variable-service.js";
import { AuditTrail } from "./audit/audit-trail.js";
import { Replicas } from "./audit/replicas.js";
import { Tokens } from "./auth/tokens.js";
import type { Backend } from "./backends/backend.js";
import { BufferBudget } from "./buffers/buffer-budget.js";
import { Listeners } from "./http/listeners.js";
import { OriginPolicy } from "./http/origin-policy.js";
import { bestPageUrl, type PageAddresses, pageAddresses } from "./http/page-addresses.js";
import { httpRoutes } from "./http/routes.js";
import { WebAssets } from "./http/web-assets.js";
import { webSocketBridge } from "./http/websocket-bridge.js";
import { pauseIdleSessions } from "./idle/idle-pause.js";
import { wakeForJobs } from "./idle/scheduled-wake.js";
import type { Metrics } from "./metrics/metrics.js";
import { Network } from "./network/network.js";
import { Notifier, openNotifier } from "./notifications/notifier.js";
import { hostForDevServers } from "./previews/addresses.js";
import { Previews } from "./previews/previews.js";
import { UnpulledWork } from "./projects/unpulled-work.js";
import { addRelay } from "./relay/relay.js";
import { removeFailedForks } from "./sessions/forker.js";
import { removeRecordsOfDeletedSessions } from "./sessions/session-records.js";
import { Sessions } from "./sessions/sessions.js";
import type { Settings } from "./settings.js";
import { removeTokensOfDeletedSessions } from "./sharing/session-tokens.js";
import { openSignOn } from "./sign-on/open-sign-on.js";
import { takeAutomaticSnapshots } from "./snapshots/automatic-snapshots.js";

/** What differs between a cluster and a user's machine. */
export interface Host {
  backend: Backend;
  /** The first of these that is free is used. */
  addresses: ListenAddress[];
  /** A Unix socket to serve as well. */
  socketPath?: string;
  /** True if there is no other replica, so that a port of this one can be given to a browser. */
  isAlone?: boolean;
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
  const { sandboxes, records, leadership } = backend;
  const tokens = await Tokens.open(records, log);
  const trail = new AuditTrail(log);
  const activities = await StoredActivities.open(records);
  const budget = new BufferBudget(settings.NETCLODE_BUFFER_MEMORY, log);
  const agents = new Agents(sandboxes, budget);
  const limitMs = settings.NETCLODE_IDLE_PAUSE ?? host.defaultIdlePauseMs;
  const limits = {
    sessionsPerUser: settings.NETCLODE_MAX_SESSIONS_PER_USER,
    cpus: settings.NETCLODE_MAX_CPUS,
    memoryBytes: settings.NETCLODE_MAX_MEMORY,
    diskBytes: settings.NETCLODE_MAX_DISK,
  };
  const network = new Network(backend, agents, log);
  const { NETCLODE_PREVIEW_DOMAIN: previewDomain, NETCLODE_PUBLIC_URL: publicUrl } = settings;
  const ownPortsHost = host.isAlone ? host.addresses[0]?.host : undefined;
  const previewHost = hostForDevServers(previewDomain, host.isAlone ? publicUrl : undefined);
  const sessions = await Sessions.open(backend, agents, network.agents, log, limits, limitMs, previewHost);
  const { NETCLODE_TLS_CERT_FILE: certFile, NETCLODE_TLS_KEY_FILE: keyFile } = settings;
  const tls = certFile && keyFile ? { certFile, keyFile } : undefined;
  const { shares } = sessions;
  const previews = await Previews.open({
    backend,
    sessions,
    agents,
    tokens,
    trail,
    budget,
    settings,
    ownPortsHost,
    tls,
    log,
  });
  const unpulled = await UnpulledWork.open(records, { sandboxes, agents, log });

  const calls = new CallGuard(tokens, shares, trail, budget, log);
  const { NETCLODE_METRICS_LISTEN: metricsAddress } = settings;
  const metrics = metricsAddress ? await loadMetrics(sessions, budget) : undefined;
  const pageUrl = (): string => bestPageUrl(url, host.addresses, publicUrl);
  const notifier = await openNotifier({ backend, activities, settings, pageUrl, metrics, log });
  const signOn = await openSignOn({ settings, backend, tokens, secrets: network.secrets, notifier, trail, log });
  const replicas = new Replicas(trail, settings.NETCLODE_REPLICA_SERVICE, records.masterKey);
  const addresses = (): PageAddresses => pageAddresses(url, host.addresses, publicUrl);
  const router = new Router(metrics?.counting(calls.guard) ?? calls.guard);
  addSessionService(router, { backend, sessions, activities, agents, unpulled, network });
  addSnapshotService(router, { backend, sessions, log });
  addVariableService(router, { sandboxes, sessions, agents });
  addSecretService(router, network.secrets);
  addNetworkService(router, sessions, network);
  addClusterService(router, backend.clusterChecks, sessions, agents);
  addUnpulledWorkService(router, sessions, unpulled);
  addTokenService(router, { tokens, sessions, sandboxes, pageAddresses: addresses });
  addShareService(router, { sessions, shares, tokens, policies: network.policies, pageAddresses: addresses, pageUrl });
  addAuditService(router, replicas, host.isAlone ?? false);
  addNotificationService(router, notifier);
  const ownUrl = (isOtherDevice: boolean): string => (isOtherDevice ? pageUrl() : url);
  addPreviewService(router, { previews, sessions, tokens, ownUrl, log });
  addRelay(router, { sessions, agents, log });
  addReflection(router);

  const origins = new OriginPolicy(host.addresses, publicUrl);
  const web = new WebAssets(packagePath("dist/web"));
  const listeners = new Listeners(
    previews.requests(httpRoutes({ router, signOn, origins, web, budget, isReady: () => !calls.isDraining })),
    previews.upgrades(webSocketBridge(router, origins, budget)),
    log,
  );
  const url = await listeners.listen(host.addresses, tls);
  if (host.socketPath) await listeners.listenOnSocket(host.socketPath);
  await replicas.listen(log);
  const metricsPort = metricsAddress ? await metrics?.listen(metricsAddress) : undefined;
  leadership.lead((signal) => {
    const eventListeners = [storeActivities({ sandboxes, activities, log }, signal)];
    eventListeners.push(unpulled.lead(signal));
    if (limitMs > 0) eventListeners.push(pauseIdleSessions({ sandboxes, agents, unpulled, limitMs, log }, signal));
    const { NETCLODE_AUTO_SNAPSHOTS: gapMs } = settings;
    const notes = sessions.snapshotNotes;
    if (gapMs > 0) eventListeners.push(takeAutomaticSnapshots({ backend, notes, gapMs, log }, signal));
    followAllAgents({ sandboxes, agents, idleAfterMs: limitMs, log }, eventListeners, signal);
    removeRecordsOfDeletedSessions(notes.records, sandboxes, log, signal);
    removeRecordsOfDeletedSessions(previews.records, sandboxes, log, signal);
    removeRecordsOfDeletedSessions(shares.records, sandboxes, log, signal);
    removeTokensOfDeletedSessions(tokens, sandboxes, log, signal);
    removeFailedForks(sandboxes, log, signal);
    network.lead(signal);
    wakeForJobs(sandboxes, log, signal);
    if (notifier instanceof Notifier) notifier.lead(signal);
  });
  log.info({ url, metricsPort, version: VERSION, backend: settings.NETCLODE_BACKEND }, "control plane listening");

  return {
    url,
    async stop() {
      log.info("control plane stopping");
      await Promise.all([listeners.close(calls.drain()), previews.close()]);
      metrics?.close();
      sessions.close();
      agents.close();
      await backend.close();
    },
  };
}

/** Loaded on demand, since a local control plane seldom has metrics and should start quickly. */
async function loadMetrics(sessions: Sessions, budget: BufferBudget): Promise<Metrics> {
  const { Metrics } = await import("./metrics/metrics.js");
  return new Metrics(sessions, budget);
}
