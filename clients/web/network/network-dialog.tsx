// What a session may reach and has asked for, with the buttons that allow and deny hosts. It resumes no session.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Network, Session } from "#clients/sdk/index.js";
import { awaitsDecision } from "#clients/sdk/network-verdicts.js";
import { mayManage } from "#clients/sdk/session.js";
import { useApp } from "../context.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { FormActions } from "../ui/form.js";
import { Loading, Problem } from "../ui/notices.js";
import { TapGuard } from "../ui/tap-guard.js";
import { useReloaded } from "../ui/use-loaded.js";
import { loadNetwork, type NetworkAndLog } from "./load-network.js";
import { type Decide, LogRows, RuleRows, SecretRows } from "./network-rows.js";
import { RuleForm } from "./rule-form.js";

interface Props {
  session: Session;
  onClose(): void;
}

export function NetworkDialog(): VNode | null {
  const { editingNetwork, user } = useApp();
  const session = editingNetwork.value;
  if (!session) return null;
  const close = (): void => {
    editingNetwork.value = undefined;
  };
  const name = session.owner === user ? session.name : `${session.owner}/${session.name}`;
  return (
    <Dialog key={session.id} title={`Network of ${name}`} onClose={close}>
      {session.fenced ? <Fenced session={session} onClose={close} /> : <Unfenced session={session} onClose={close} />}
    </Dialog>
  );
}

function Unfenced({ session, onClose }: Props): VNode {
  const { forking } = useApp();
  const fork = (event: Event): void => {
    event.preventDefault();
    onClose();
    forking.value = { session, isToBeFenced: true };
  };
  return (
    <form onSubmit={fork}>
      <p>This session was made without allowed hosts or secrets, so no rules limit it and nothing is logged.</p>
      <p>Rules cannot be added later. A fork gets the same files, and can have rules from the start.</p>
      {mayManage(session) ? (
        <FormActions action="Fork with rules" onCancel={onClose} />
      ) : (
        <DoneAction onClose={onClose} />
      )}
    </form>
  );
}

/** The log is loaded again only on request, so that the sandbox cannot move a row while the user aims at it. */
function Fenced({ session, onClose }: Props): VNode {
  const { client } = useApp();
  const { value, problem, reload } = useReloaded((signal) => loadNetwork(client, session.id, signal), []);
  return (
    <>
      <div class="network">
        <Problem text={problem} />
        {!value && !problem && <Loading text="Loading…" />}
        {value && <Sections key={value} session={session} loaded={value} />}
      </div>
      <DoneAction onClose={onClose}>
        <button type="button" class="button" onClick={reload}>
          Refresh
        </button>
      </DoneAction>
    </>
  );
}

function Sections({ session, loaded }: { session: Session; loaded: NetworkAndLog }): VNode {
  const { client } = useApp();
  const [network, setNetwork] = useState<Network>(loaded.network);
  const change: Decide = async (verb, hosts) => setNetwork(await client.network[verb](session, hosts));
  const decide = mayManage(session) ? change : undefined;
  // A refused host keeps its place once it is decided, so that the next does not slide under the finger.
  const refused = loaded.log.filter((entry) => awaitsDecision(loaded.network, entry));
  const others = loaded.log.filter((entry) => !refused.includes(entry));
  return (
    <>
      {refused.length > 0 && (
        <Section title="Refused" content={loaded}>
          <LogRows entries={refused} network={network} decide={decide} />
        </Section>
      )}
      <Section title="Rules" content={network}>
        <p class="hint">The last rule that fits a host decides. If none fits, only a secret's hosts are allowed.</p>
        <RuleRows rules={network.rules} decide={decide} />
      </Section>
      {decide ? (
        <RuleForm decide={decide} />
      ) : (
        <p class="hint">Only {session.owner} or an admin can change the rules.</p>
      )}
      {network.secrets.length > 0 && (
        <Section title="Secrets" content={loaded}>
          <SecretRows secrets={network.secrets} />
        </Section>
      )}
      <Section title="Log" content={network}>
        {others.length === 0 && <p class="hint">Nothing {refused.length > 0 && "else "}has been asked for.</p>}
        <LogRows entries={others} network={network} decide={decide} />
      </Section>
    </>
  );
}

/** A change of `content` may move the section's rows. */
function Section(props: { title: string; content: unknown; children: ComponentChildren }): VNode {
  return (
    <section aria-label={props.title}>
      <h3>{props.title}</h3>
      <TapGuard content={props.content}>{props.children}</TapGuard>
    </section>
  );
}
