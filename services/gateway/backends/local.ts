// Runs the gateway for the sessions of one state folder. The control plane starts it, and tells it of each change. It
// reads all that it needs from files, so it also works, and can start again, while the control plane is stopped.
import { existsSync, rmSync, watch } from "node:fs";
import { createServer, type Server } from "node:net";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { Deferred, sleep } from "#lib/base/waiting.js";
import type { GatewayKey } from "#lib/gateway/gateway-key.js";
import { GatewayFiles, SESSION_SOCKET } from "#lib/gateway/local-files.js";
import { MAX_CONNECTIONS_PER_SESSION } from "#lib/gateway/names.js";
import {
  POLICY_RECORDS,
  type Policy,
  SECRET_RECORDS,
  type SealedSecret,
  VISIT_RECORDS,
  type VisitLog,
} from "#lib/gateway/records.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import type { Logger } from "#lib/host/logger.js";
import { readSettings } from "#lib/host/settings.js";
import { StateFolder } from "#lib/host/state-folder.js";
import { readRecordFile } from "#lib/records/record-files.js";
import { serveControl } from "../control.js";
import { Gateway } from "../gateway.js";
import { Upstream } from "../upstream/upstream.js";
import type { Store } from "./store.js";

/** Lets the answer to the last call leave first. */
const EXIT_DELAY_MS = 20;
/** The loop around the gateway then starts it again. */
const RESTART_EXIT_CODE = 1;

/** Returns the exit code. */
export async function runGateway(env: NodeJS.ProcessEnv, log: Logger): Promise<number> {
  const state = new StateFolder(resolve(readSettings(env, { NETCLODE_STATE_DIR: v.string() }).NETCLODE_STATE_DIR));
  const files = new GatewayFiles(state);
  const store = new LocalStore(state, files);
  let settings = files.readSettings() ?? {};
  const gateway = await Gateway.open(store, new Upstream(settings, "local"), log);
  const sockets = new SessionSockets(files, gateway);
  const exit = new Deferred<number>();
  let isLeaving = false;

  const refresh = async (): Promise<void> => {
    if (isLeaving) throw new NetclodeError("unavailable", "The gateway is stopping.");
    store.read();
    gateway.applyChanges();
    if (sockets.update() === 0) {
      isLeaving = true;
      exit.resolve(0);
      return;
    }
    const latest = files.readSettings() ?? {};
    if (JSON.stringify(latest) !== JSON.stringify(settings)) gateway.upstream = new Upstream(latest, "local");
    settings = latest;
  };
  await refresh();
  rmSync(files.controlSocket, { force: true });
  await serveControl(gateway, store.key, { path: files.controlSocket }, refresh, log);
  log.info("gateway listening");

  process.once("SIGTERM", () => exit.resolve(RESTART_EXIT_CODE));
  // Without its socket, or with another key than the control plane, it could not be told of a change. If the whole
  // state folder has gone, the next start fails.
  const restartIfCutOff = (): void => {
    if (!existsSync(files.controlSocket) || !store.hasStoredKey()) exit.resolve(RESTART_EXIT_CODE);
  };
  watch(state.runtimeDir, restartIfCutOff);
  watch(files.keyFile, restartIfCutOff);
  const code = await exit.promise;
  await gateway.close();
  await sleep(EXIT_DELAY_MS);
  log.info("gateway stopped");
  return code;
}

class LocalStore implements Store {
  readonly key: GatewayKey;
  private policies = new Map<string, Policy>();
  private secrets = new Map<string, SealedSecret>();

  constructor(
    private readonly state: StateFolder,
    private readonly files: GatewayFiles,
  ) {
    this.key = files.readKey();
  }

  hasStoredKey(): boolean {
    try {
      return this.files.readKey().forControl().equals(this.key.forControl());
    } catch {
      return false;
    }
  }

  read(): void {
    const { stateDir } = this.state;
    this.policies = new Map(readRecordFile(stateDir, POLICY_RECORDS).map((policy) => [policy.id, policy]));
    this.secrets = new Map(readRecordFile(stateDir, SECRET_RECORDS).map((secret) => [secret.id, secret]));
  }

  policy(id: string): Policy | undefined {
    return this.policies.get(id);
  }

  secret(id: string): SealedSecret | undefined {
    return this.secrets.get(id);
  }

  async changeLog(id: string, change: (log: VisitLog) => VisitLog): Promise<void> {
    const changed = change(this.files.readVisits(id) ?? { id, visits: [], writeId: "" });
    try {
      await replaceFile(this.files.visitsFile(id), JSON.stringify({ version: VISIT_RECORDS.version, ...changed }));
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error;
    }
  }
}

/** Keeps a listening socket in each session's socket folder. */
class SessionSockets {
  private readonly servers = new Map<string, Server>();

  constructor(
    private readonly files: GatewayFiles,
    private readonly gateway: Gateway,
  ) {}

  /** Returns how many sessions there are. */
  update(): number {
    const ids = this.files.listSessions();
    for (const [id, server] of this.servers) {
      if (ids.includes(id) && existsSync(this.pathOf(id))) continue;
      server.close();
      this.servers.delete(id);
    }
    for (const id of ids) {
      if (!this.servers.has(id)) this.servers.set(id, this.listen(id));
    }
    return ids.length;
  }

  private listen(id: string): Server {
    rmSync(this.pathOf(id), { force: true });
    const server = createServer({ allowHalfOpen: true }, (socket) => this.gateway.accept(id, socket));
    // The second half is for the connections that are being told of the limit.
    server.maxConnections = 2 * MAX_CONNECTIONS_PER_SESSION;
    // A Unix socket with a full backlog refuses at once, where TCP would try again.
    return server.listen({ path: this.pathOf(id), backlog: MAX_CONNECTIONS_PER_SESSION });
  }

  private pathOf(id: string): string {
    return join(this.files.socketFolder(id), SESSION_SOCKET);
  }
}
