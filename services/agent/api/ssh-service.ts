// SshService: runs OpenSSH's server in inetd mode, on the bytes of one call. It listens on no port.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NetclodeError } from "../../../lib/base/errors.js";
import { abortable } from "../../../lib/base/waiting.js";
import { checkedPublicKey, ensureKey } from "../../../lib/host/ssh-key.js";
import { receiveAll, sendAll, type TunnelFrame } from "../../../lib/rpc/node/tunnel.js";
import type { ServerStream } from "../../../lib/rpc/stream.js";
import { SshService } from "../../../proto/netclode/v1/ssh_pb.js";
import type { Environment } from "../processes/environment.js";
import { type Command, launchCommand } from "../processes/launcher.js";
import type { AgentRouter } from "../server.js";
import { findSshd, setUpSshd } from "../ssh/sshd-setup.js";

type SshStream = ServerStream<typeof SshService.method.serve>;

export function addSshService(router: AgentRouter, environment: Environment): void {
  router.stream(SshService.method.serve, async (stream) => {
    const first = await stream.first();
    const clientKey = checkedPublicKey(first.publicKey);
    const sshd = findSshd();
    const hostKeyFile = join(environment.ownFolder, "ssh_host_key");
    const hostKey = await ensureKey(hostKeyFile);
    const folder = await mkdtemp(join(tmpdir(), "netclode-ssh-"));
    try {
      const { args, logFile } = await setUpSshd({ folder, hostKeyFile, clientKey, environment });
      stream.send({ hostKey });
      const hasFailed = (await run(launchCommand([sshd, ...args]), stream, first, environment.home)) !== 0;
      // sshd also gives 255 when the client just leaves, but then it logs no error.
      const complaint = hasFailed ? (await readFile(logFile, "utf8").catch(() => "")).trim().split("\n").at(-1) : "";
      if (complaint) throw new NetclodeError("failed", `sshd has failed: ${complaint}`);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  });
}

async function run([program, ...args]: Command, stream: SshStream, first: TunnelFrame, home: string): Promise<unknown> {
  const sshd = spawn(program, args, { env: { HOME: home }, detached: true, stdio: ["pipe", "pipe", "ignore"] });
  const hangUp = (): void => void sshd.stdin.end();
  sshd.stdin.on("error", () => {});
  receiveAll(stream, sshd.stdin, first).then(hangUp, hangUp);
  try {
    const [[code]] = await abortable(Promise.all([once(sshd, "exit"), sendAll(sshd.stdout, stream)]), stream.signal);
    return code;
  } finally {
    // As when any ssh link breaks, terminals are hung up and what was started with nohup lives on.
    sshd.stdin.destroy();
    sshd.stdout.destroy();
  }
}
