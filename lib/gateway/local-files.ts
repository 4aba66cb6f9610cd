// The files of a state folder through which the local control plane and the local gateway work together.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { StateFolder } from "#lib/host/state-folder.js";
import { readStoredJson } from "#lib/host/stored-json.js";
import { GatewayKey } from "./gateway-key.js";
import { VISIT_RECORDS, VisitLog } from "./records.js";

export const SETTINGS_FORMAT = 1;
/** The gateway exits with this code if it cannot start, and with 0 if no session needs it. Neither restarts it. */
export const CANNOT_START_EXIT_CODE = 3;
/** The name of the socket in a session's socket folder. */
export const SESSION_SOCKET = "socket";
const FOLDER_SUFFIX = ".gateway";

export class GatewayFiles {
  readonly keyFile: string;
  /** The variables that the control plane was started with, as far as the gateway reads them. */
  readonly settingsFile: string;
  readonly logFile: string;
  readonly lockFile: string;
  readonly controlSocket: string;

  constructor(private readonly files: StateFolder) {
    this.keyFile = join(files.stateDir, "gateway-key");
    this.settingsFile = join(files.stateDir, "gateway-settings.json");
    this.logFile = join(files.stateDir, "gateway.log");
    this.lockFile = join(files.stateDir, "gateway.lock");
    this.controlSocket = join(files.runtimeDir, "gateway.sock");
  }

  readKey(): GatewayKey {
    return new GatewayKey(readFileSync(this.keyFile, "utf8"), this.keyFile);
  }

  readSettings(): Record<string, string> | undefined {
    const schema = v.object({ env: v.record(v.string(), v.string()) });
    return readStoredJson(this.settingsFile, SETTINGS_FORMAT, schema)?.env;
  }

  /**
   * It exists while the fenced session runs, and the gateway keeps a socket in it. Only that session's sandbox sees the
   * folder, so the socket tells the gateway who is calling.
   */
  socketFolder(id: string): string {
    return join(this.files.runtimeDir, id + FOLDER_SUFFIX);
  }

  /** The ids of the sessions that have a socket folder. */
  listSessions(): string[] {
    const folders = readdirSync(this.files.runtimeDir).filter((name) => name.endsWith(FOLDER_SUFFIX));
    return folders.map((name) => name.slice(0, -FOLDER_SUFFIX.length));
  }

  visitsFile(id: string): string {
    return join(this.files.stateDir, "sessions", id, "visits.json");
  }

  readVisits(id: string): VisitLog | undefined {
    return readStoredJson(this.visitsFile(id), VISIT_RECORDS.version, VisitLog);
  }
}
