// A host that a sandbox has asked for. It is never cut short, since its end says whose it is.
import type { VNode } from "preact";
import { HOST_MACHINE } from "#lib/network/target.js";

export function HostName({ host }: { host: string }): VNode {
  return (
    <span class="host">
      <strong>{host}</strong>
      {host.startsWith(`${HOST_MACHINE}:`) && " (a port of the machine that runs the session)"}
    </span>
  );
}
