// Offers to allow a host that the network has refused. It floats, since taking up room would resize the terminal.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { undecidedHosts } from "#clients/sdk/network-verdicts.js";
import { isRefusal } from "../activity/attention.js";
import { useApp } from "../context.js";
import { IconButton } from "../ui/icons.js";
import { TapGuard } from "../ui/tap-guard.js";
import { useReloaded } from "../ui/use-loaded.js";
import { HostName } from "./host-name.js";
import { loadNetwork } from "./load-network.js";

export function RefusalBanner({ session }: { session: Session }): VNode | null {
  const { client, toasts, editingNetwork, isVisible } = useApp();
  // A look at the terminal ends the activity, so that only tells when to load. The log tells what to show.
  const refusals = JSON.stringify(session.activities.filter(isRefusal));
  const isDialogOpen = editingNetwork.value !== undefined;
  const { value, reload } = useReloaded(
    (signal) => loadNetwork(client, session.id, signal),
    [refusals, isDialogOpen, isVisible.value],
  );
  const [dismissed, setDismissed] = useState<string[]>([]);
  const undecided = value ? undecidedHosts(value.network, value.log) : [];
  const hosts = undecided.filter((host) => !dismissed.includes(host));
  // The host on show stays until it is dealt with, so that the sandbox cannot put another under the user's finger.
  const shown = useRef<string | undefined>(undefined);
  const host = hosts.find((one) => one === shown.current) ?? hosts[0];
  shown.current = host;
  if (host === undefined || isDialogOpen) return null;

  const decide = (verb: "allow" | "deny"): void => {
    client.network[verb](session, [host]).then(reload, (error: unknown) => toasts.fail(error));
  };
  const showAll = (): void => {
    editingNetwork.value = session;
  };
  const keepFocus = (event: Event): void => event.preventDefault();
  return (
    <aside class="refusal" aria-label="Refused host" onMouseDown={keepFocus}>
      <p role="status">
        Refused <HostName host={host} />
      </p>
      <TapGuard content={host} class="refusal-actions">
        <button type="button" class="more-hosts" onClick={showAll}>
          {hosts.length > 1 ? `${hosts.length - 1} more` : "Details"}
        </button>
        <button type="button" class="button primary" aria-label={`Allow ${host}`} onClick={() => decide("allow")}>
          Allow
        </button>
        <button type="button" class="button" aria-label={`Deny ${host}`} onClick={() => decide("deny")}>
          Deny
        </button>
        <IconButton icon="close" label="Dismiss" onClick={() => setDismissed(undecided)} />
      </TapGuard>
    </aside>
  );
}
