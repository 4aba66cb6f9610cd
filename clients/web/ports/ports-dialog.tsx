// A session's ports, as they open and close. A tap opens one, and its menu makes it public for a while.
import type { VNode } from "preact";
import type { Session } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";
import { useApp } from "../context.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { Loading, Problem } from "../ui/notices.js";
import { useReloaded } from "../ui/use-loaded.js";
import { PortRow } from "./port-row.js";
import { usePorts } from "./use-ports.js";

export function PortsDialog(): VNode | null {
  const { showingPorts, sessions } = useApp();
  const session = sessions.all.value?.find(({ id }) => id === showingPorts.value?.id);
  const close = (): void => {
    showingPorts.value = undefined;
  };
  return session ? <OpenPortsDialog key={session.id} session={session} onClose={close} /> : null;
}

function OpenPortsDialog({ session, onClose }: { session: Session; onClose(): void }): VNode {
  const { client } = useApp();
  const { value: open, problem } = usePorts(session);
  const shared = useReloaded((signal) => client.previews.listPublic(session, { signal }), [session.id]);
  const previews = shared.value?.previews ?? [];
  // A public port stays in the list while nothing listens on it, so that it can be made private.
  const numbers = [...new Set([...(open ?? []), ...previews].map(({ port }) => port))].sort((a, b) => a - b);
  return (
    <Dialog title={`Ports of ${session.name}`} onClose={onClose}>
      <Problem text={problem ?? shared.problem} />
      {!open && !problem && <Loading text="Loading…" />}
      {open?.length === 0 && (
        <p>
          {session.status === "ready"
            ? "Nothing listens yet. Start a server in the session, and its port appears here."
            : "Nothing listens, since the session is not running."}
        </p>
      )}
      <ul class="items ports">
        {numbers.map((port) => (
          <PortRow
            key={port}
            session={session}
            port={port}
            open={open?.find((entry) => entry.port === port)}
            preview={previews.find((entry) => entry.port === port)}
            mayBePublic={mayManage(session) && (shared.value?.allowed ?? false)}
            onChange={shared.reload}
          />
        ))}
      </ul>
      <DoneAction onClose={onClose} />
    </Dialog>
  );
}
