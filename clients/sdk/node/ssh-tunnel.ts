// Carries one ssh connection to a session's sshd, for a ProxyCommand.
import type { Readable, Writable } from "node:stream";
import { SshService } from "../../../proto/netclode/v1/ssh_pb.js";
import { checkedPublicKey } from "../../../proto/node/ssh-key.js";
import { receiveAll, sendAll } from "../../../proto/node/tunnel.js";
import type { CallOptions, Rpc } from "../rpc.js";

export interface SshTunnel extends CallOptions {
  publicKey: string;
  input: Readable;
  output: Writable;
  /** The client hears nothing from sshd until this has resolved. */
  onHostKey(hostKey: string): Promise<void>;
}

export async function tunnelSsh(rpc: Rpc, session: string, tunnel: SshTunnel): Promise<void> {
  const { publicKey, input, output, onHostKey, signal } = tunnel;
  const stream = await rpc.open(SshService.method.serve, { isBulk: true, signal });
  try {
    stream.send({ session, publicKey });
    sendAll(input, stream).catch(() => stream.link.abort());
    await onHostKey(checkedPublicKey((await stream.first()).hostKey));
    await receiveAll(stream, output);
    await stream.next();
  } finally {
    stream.link.abort();
  }
}
