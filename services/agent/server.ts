// Puts the agent together, and serves it to whoever holds the session's key.

import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { join } from "node:path";
import { NetclodeError } from "../../lib/base/errors.js";
import { VERSION } from "../../lib/base/version.js";
import type { Logger } from "../../lib/host/logger.js";
import { HTTP2_OPTIONS, tendConnection } from "../../lib/rpc/node/http2-settings.js";
import { pskServerOptions } from "../../lib/rpc/node/psk.js";
import { Router } from "../../lib/rpc/node/router.js";
import { DEAD_LINK_MS } from "../../proto/limits.js";
import { AgentService } from "../../proto/netclode/v1/agent_pb.js";
import { addAgentService } from "./api/agent-service.js";
import { addFileService } from "./api/file-service.js";
import { addPortService } from "./api/port-service.js";
import { addProcessService } from "./api/process-service.js";
import { addSshService } from "./api/ssh-service.js";
import { addTerminalService } from "./api/terminal-service.js";
import { addWorkspaceService } from "./api/workspace-service.js";
import { Activity } from "./idle/user-work.js";
import { LinkRequests } from "./open-url/url-requests.js";
import { serveXdgOpen } from "./open-url/xdg-open.js";
import { PortOwners } from "./ports/port-owners.js";
import { Environment } from "./processes/environment.js";
import { processesWithHome } from "./processes/process-table.js";
import { signalAll } from "./processes/process-tree.js";
import { furnishHome } from "./setup/home-defaults.js";
import { Preparation } from "./setup/preparation.js";
import { useExecutableSpawnHelper } from "./terminal/pty/spawn-helper.js";
import { Terminals } from "./terminal/terminals.js";

/** Each replica of the control plane needs one. */
const MAX_CONNECTIONS = 256;

/** A handler's signal aborts when its call is over. */
export type AgentRouter = Router<{ signal: AbortSignal }>;

export interface AgentOptions {
  sessionId: string;
  key: Buffer;
  home: string;
  listen: { port: number } | { fd: number };
  /** The sandbox has no process namespace, whose end would take the user's processes with it. */
  sharesProcesses: boolean;
  /** The image's program that brings back what lives outside the home. */
  restoreProgram?: string | undefined;
  /** Called when the agent has stopped and may exit. */
  onStopped(): void;
}

/** Returns the function that stops the agent. */
export async function startAgent(options: AgentOptions, log: Logger): Promise<() => Promise<void>> {
  const { home, sharesProcesses } = options;
  furnishHome(home, log);
  const environment = new Environment(home);
  if (process.platform === "darwin") useExecutableSpawnHelper(join(environment.ownFolder, "bin"));
  const terminals = new Terminals(environment, log);
  const activity = new Activity(() => terminals.lastOutputAt, sharesProcesses ? home : undefined);
  const links = new LinkRequests();
  await serveXdgOpen(environment, links, log);

  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopped ??= terminals.hangUp().then(() => {
      if (sharesProcesses)
        signalAll(
          processesWithHome(home).map(({ pid }) => pid),
          "SIGKILL",
        );
      log.info("agent stopped");
      options.onStopped();
    });
    return stopped;
  };

  const router: AgentRouter = new Router(async ({ method, signal }, run) => {
    try {
      // Being prepared counts as use, or a sandbox from a warm pool would start out long idle.
      if (method.parent === AgentService && method !== AgentService.method.prepare) return await run({ signal });
      if (stopped) throw new NetclodeError("unavailable", "The session is stopping.");
      return await activity.during(run({ signal }));
    } catch (error) {
      if (!(error instanceof NetclodeError)) log.error({ err: error, method: method.name }, "call failed");
      throw error;
    }
  });
  addAgentService(router, { preparation: new Preparation(environment, log, options.restoreProgram), activity, stop });
  addTerminalService(router, terminals, links, log);
  addWorkspaceService(router, environment.workspace);
  addFileService(router, environment);
  // Only a local session is handed its socket, and only a local one shares its host's network.
  addPortService(router, "fd" in options.listen ? new PortOwners(sharesProcesses ? home : undefined) : undefined);
  addSshService(router, environment);
  addProcessService(router, environment);

  const server = createSecureServer(
    { ...HTTP2_OPTIONS, ...pskServerOptions(options.sessionId, options.key), handshakeTimeout: DEAD_LINK_MS },
    router.httpHandler(),
  );
  server.maxConnections = MAX_CONNECTIONS;
  server.on("session", (session) => session.on("stream", tendConnection(session)));
  await once(server.listen(options.listen), "listening");
  server.on("error", (err) => log.error({ err }, "cannot accept a connection"));
  log.info({ version: VERSION }, "agent listening");
  return stop;
}
