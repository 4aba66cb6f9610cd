// SshService: one ssh connection, carried by one call.
import { checkedPublicKey } from "#lib/host/ssh-key.js";
import { receiveAll, sendAll } from "#lib/rpc/node/tunnel.js";
import { SshService } from "#proto/netclode/v1/ssh_pb.js";
import type { Environment } from "../processes/environment.js";
import { serveSsh } from "../ssh/sshd.js";
import type { AgentRouter } from "./router.js";

export function addSshService(router: AgentRouter, environment: Environment): void {
  router.stream(SshService.method.serve, async (stream) => {
    const first = await stream.first();
    await serveSsh(environment, {
      clientKey: checkedPublicKey(first.publicKey),
      signal: stream.signal,
      sendHostKey: (hostKey) => stream.send({ hostKey }),
      receiveInto: (input) => receiveAll(stream, input, first),
      sendFrom: (output) => sendAll(output, stream),
    });
  });
}
