// Runs OpenSSH's server in inetd mode, for one connection. It listens on no port.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { NetclodeError } from "#lib/base/errors.js";
import { abortable } from "#lib/base/waiting.js";
import { ensureKey } from "#lib/host/ssh-key.js";
import type { Environment } from "../processes/environment.js";
import { type Command, launchCommand } from "../processes/launcher.js";
import { findSshd, setUpSshd } from "./sshd-setup.js";

export interface SshConnection {
  /** The one public key that may log in. */
  clientKey: string;
  /** Aborts when the connection is over. */
  signal: AbortSignal;
  /** Called once, before sshd starts. */
  sendHostKey(hostKey: string): void;
  /** Writes the client's bytes to `input`, and resolves after the last. */
  receiveInto(input: Writable): Promise<void>;
  /** Sends all of `output` to the client. */
  sendFrom(output: Readable): Promise<void>;
}

/** Resolves when sshd has exited. */
export async function serveSsh(environment: Environment, connection: SshConnection): Promise<void> {
  const sshd = findSshd();
  const hostKeyFile = join(environment.ownFolder, "ssh_host_key");
  const hostKey = await ensureKey(hostKeyFile);
  const folder = await mkdtemp(join(tmpdir(), "netclode-ssh-"));
  try {
    const { args, logFile } = await setUpSshd({ folder, hostKeyFile, clientKey: connection.clientKey, environment });
    connection.sendHostKey(hostKey);
    const code = await run(launchCommand([sshd, ...args]), connection, environment.home);
    if (code === 0) return;
    // sshd also exits with 255 when the client just leaves, but then it logs no error.
    const log = await readFile(logFile, "utf8").catch(() => "");
    const lastError = log.trim().split("\n").at(-1);
    if (lastError) throw new NetclodeError("failed", `sshd has failed: ${lastError}`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function run([program, ...args]: Command, connection: SshConnection, home: string): Promise<number | null> {
  const sshd = spawn(program, args, { env: { HOME: home }, detached: true, stdio: ["pipe", "pipe", "ignore"] });
  const hangUp = (): void => {
    sshd.stdin.end();
  };
  sshd.stdin.on("error", () => {});
  connection.receiveInto(sshd.stdin).then(hangUp, hangUp);
  try {
    const finished = Promise.all([once(sshd, "exit"), connection.sendFrom(sshd.stdout)]);
    const [[code]] = await abortable(finished, connection.signal);
    return code;
  } finally {
    // As when any ssh connection breaks, terminals are hung up and what was started with nohup lives on.
    sshd.stdin.destroy();
    sshd.stdout.destroy();
  }
}
