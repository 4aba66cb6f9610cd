// Who has been let into a session, with the forms that let in a colleague or make a link. It resumes no session.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { keysWarning } from "#clients/sdk/keys-warning.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";
import { useApp } from "../context.js";
import { questionsAbout } from "../shared/session-actions.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { useSubmit } from "../ui/form.js";
import { Loading, Problem } from "../ui/notices.js";
import { Select } from "../ui/select.js";
import { useLoaded, useReloaded } from "../ui/use-loaded.js";
import { EndingRow, LIFETIMES } from "./ending-row.js";
import { ShownOnce } from "./shown-once.js";

const ROLES: [string, string][] = [
  ["watch", "Watch"],
  ["work", "Work"],
];

interface FormProps {
  session: Session;
  onChange(): void;
}

export function ShareDialog(): VNode | null {
  const { sharing } = useApp();
  const session = sharing.value;
  const close = (): void => {
    sharing.value = undefined;
  };
  return session ? <OpenShareDialog key={session.id} session={session} onClose={close} /> : null;
}

function OpenShareDialog({ session, onClose }: { session: Session; onClose(): void }): VNode {
  const { client } = useApp();
  const { value: shares, problem, reload } = useReloaded((signal) => client.shares.list(session, { signal }), []);
  return (
    <Dialog title={`Share ${session.name}`} onClose={onClose}>
      <Problem text={problem} />
      {!shares && !problem && <Loading text="Loading…" />}
      {shares?.length === 0 && <p>It is shared with nobody.</p>}
      <ul class="items">
        {shares?.map(({ kind, user, id, readOnly, terminal, expiresAt }) => (
          <EndingRow
            key={id ?? user}
            title={user ?? `Link ${id}`}
            facts={[
              readOnly ? `watches ${terminal ?? "all terminals"}` : "works",
              kind === "token" && "by an admin's token",
            ]}
            expiresAt={expiresAt}
            verb="Remove"
            end={() => client.shares.remove(session, id ?? user ?? "").finally(reload)}
          />
        ))}
      </ul>
      <UserForm session={session} onChange={reload} />
      <LinkForm session={session} onChange={reload} />
      <DoneAction onClose={onClose} />
    </Dialog>
  );
}

function UserForm({ session, onChange }: FormProps): VNode {
  const app = useApp();
  const { client, toasts } = app;
  const [user, setUser] = useState("");
  const [role, setRole] = useState("watch");
  const [lifetime, setLifetime] = useState("");
  const isAgreedToWork = async (): Promise<boolean> => {
    const secrets = session.fenced ? (await client.network.get(session)).secrets.map(({ name }) => name) : [];
    const question = {
      title: `Let ${user.trim()} work in ${session.name}?`,
      text: keysWarning(user.trim(), secrets),
      action: "Let in",
    };
    return questionsAbout(app, session).ask(question);
  };
  const { submit, isBusy, problem } = useSubmit(async () => {
    if (role === "work" && !(await isAgreedToWork())) return;
    const options = { readOnly: role === "watch", expiresIn: lifetime || undefined };
    const share = await client.shares.add(session, user, options).finally(onChange);
    if (share.isUnknownUser) toasts.info(`Nobody is signed in as ${share.user} now. Check the spelling.`);
    setUser("");
  });
  return (
    <form class="team-form" onSubmit={submit}>
      <Field label="Colleague" placeholder="ada@example.com" value={user} onChange={setUser} isRequired />
      <div class="field-row">
        <Select label="May" value={role} options={ROLES} onChange={setRole} />
        <Select label="For" value={lifetime} options={[["", "No limit"], ...LIFETIMES]} onChange={setLifetime} />
      </div>
      <Problem text={problem} />
      <button type="submit" class="button primary" aria-disabled={isBusy}>
        Share
      </button>
    </form>
  );
}

function LinkForm({ session, onChange }: FormProps): VNode {
  const { client, router } = useApp();
  const { value: running = [] } = useLoaded((signal) => client.terminals.list(session, { signal }), []);
  const [terminal, setTerminal] = useState(router.route.value.terminal ?? DEFAULT_TERMINAL);
  const [lifetime, setLifetime] = useState("1h");
  const [url, setUrl] = useState<string | undefined>(undefined);
  const { submit, isBusy, problem } = useSubmit(async () => {
    setUrl((await client.shares.createLink(session, { terminal, expiresIn: lifetime }).finally(onChange)).url);
  });
  const names = [...new Set([terminal, ...running.map(({ name }) => name)])].sort();
  return (
    <details>
      <summary>A link for someone with no account</summary>
      <form onSubmit={submit}>
        <p class="hint">
          Anyone who has it sees the terminal and its scrollback, until it expires or you sign out here.
        </p>
        <div class="field-row">
          <Select
            label="Terminal"
            value={terminal}
            options={names.map((name) => [name, name])}
            onChange={setTerminal}
          />
          <Select label="Lasts" value={lifetime} options={LIFETIMES} onChange={setLifetime} />
        </div>
        <Problem text={problem} />
        <button type="submit" class="button primary" aria-disabled={isBusy}>
          Make a link
        </button>
        {url && <ShownOnce what="link" secret={url} />}
      </form>
    </details>
  );
}
