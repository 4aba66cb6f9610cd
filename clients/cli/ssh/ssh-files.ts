// The files that netclode keeps for ssh: the user's key, and each session's host key.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { userFolders } from "#clients/sdk/node/user-folders.js";
import { NetclodeError } from "#lib/base/errors.js";
import { replaceFile } from "#lib/host/atomic-file.js";

export const HOST_SUFFIX = ".netclode";
/**
 * Every host key is stored under this one name, in a file for each host. With a shared file, connections that are made
 * at the same time could undo each other's entries.
 */
export const HOST_KEY_ALIAS = "netclode-session";

export class SshFiles {
  /** netclode's own folder, which has the saved login too. */
  readonly configFolder: string;
  readonly identity: string;
  readonly knownHosts: string;

  constructor(env: NodeJS.ProcessEnv) {
    this.configFolder = userFolders(env).config;
    const folder = join(this.configFolder, "ssh");
    this.identity = join(folder, "id_ed25519");
    this.knownHosts = join(folder, "known_hosts.d");
  }

  /** The key has come over the authenticated API, so it replaces that of an earlier session of the same name. */
  async trust(host: string, hostKey: string): Promise<void> {
    await mkdir(this.knownHosts, { recursive: true, mode: 0o700 });
    await replaceFile(join(this.knownHosts, host), `${HOST_KEY_ALIAS} ${hostKey}\n`);
  }
}

export function sessionOfHost(host: string): string {
  if (/^[\w.-]+$/.test(host) && host.toLowerCase().endsWith(HOST_SUFFIX)) return host.slice(0, -HOST_SUFFIX.length);
  throw new NetclodeError(
    "invalid",
    `"${host}" does not name a session. Write it as NAME${HOST_SUFFIX}, or for another user's as ID${HOST_SUFFIX}.`,
  );
}
