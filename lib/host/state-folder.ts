// The files of the state folder that the local control plane shares with the clients that start and find it.
import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { NetclodeError } from "#lib/base/errors.js";
import { MAX_PORT } from "#proto/limits.js";
import type { ProcessIdentity } from "./process-identity.js";

/** macOS allows a socket's path 103 bytes and Linux 107, and Node 20 cuts a longer one silently. */
const MAX_RUNTIME_DIR_BYTES = 72;

/** A control plane exits with this code when another holds its state folder. */
export const ALREADY_RUNNING_EXIT_CODE = 3;

/** An agent sets its process title to this once it has its key. */
export const AGENT_TITLE = "netclode-agent";

/** Written once the server answers, and removed when it is stopped on purpose. */
export interface ServerFile extends ProcessIdentity {
  url: string;
}

export class StateFolder {
  readonly serverFile: string;
  readonly lockDir: string;
  /** A symlink whose target is "PID URL". It stands in for `serverFile`, and can be made on a full disk. */
  readonly addressSymlink: string;
  readonly portFile: string;
  readonly logFile: string;
  readonly adminTokenFile: string;
  /** Holds only sockets. It depends on nothing but `stateDir`, so that every login finds the same one. */
  readonly runtimeDir: string;
  readonly socket: string;

  constructor(readonly stateDir: string) {
    this.serverFile = join(stateDir, "server.json");
    this.lockDir = join(stateDir, "lock");
    this.addressSymlink = join(this.lockDir, "address");
    this.portFile = join(stateDir, "port");
    this.logFile = join(stateDir, "server.log");
    this.adminTokenFile = join(stateDir, "admin-token");
    this.runtimeDir = runtimeDirOf(stateDir);
    this.socket = join(this.runtimeDir, "server.sock");
  }

  /** The port on which a server last listened. */
  lastPort(): number | undefined {
    try {
      const port = Number(readFileSync(this.portFile, "utf8"));
      return Number.isInteger(port) && port > 0 && port <= MAX_PORT ? port : undefined;
    } catch {
      return undefined;
    }
  }

  /** Removes the records of the server's address, so that clients that reconnect do not start it again. */
  markStopped(): void {
    for (const path of [this.serverFile, this.addressSymlink]) rmSync(path, { force: true });
  }

  /** Makes the folders, and refuses a runtime folder that someone else could have planted a socket in. */
  prepare(): void {
    mkdirSync(this.stateDir, { recursive: true, mode: 0o700 });
    mkdirSync(this.runtimeDir, { recursive: true, mode: 0o700 });
    const found = lstatSync(this.runtimeDir);
    if (!found.isDirectory() || found.uid !== process.getuid?.() || (found.mode & 0o077) !== 0) {
      throw new NetclodeError(
        "failed",
        `${this.runtimeDir} must be a folder that only you can open. Remove it and try again.`,
      );
    }
  }
}

/** It is inside the state folder, unless that would make the paths of its sockets too long. */
function runtimeDirOf(stateDir: string): string {
  const inside = join(stateDir, "run");
  if (Buffer.byteLength(inside) <= MAX_RUNTIME_DIR_BYTES) return inside;
  const digest = createHash("sha256").update(stateDir).digest("hex").slice(0, 16);
  return `/tmp/netclode-${process.getuid?.()}-${digest}`;
}
