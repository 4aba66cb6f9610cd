// The tokens that the user has made for programs, and for an admin those that were issued to anyone.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Token } from "#clients/sdk/index.js";
import { nameFor } from "#lib/base/session-names.js";
import { useApp } from "../context.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { useSubmit } from "../ui/form.js";
import { Loading, Problem } from "../ui/notices.js";
import { Select } from "../ui/select.js";
import { useReloaded } from "../ui/use-loaded.js";
import { EndingRow, LIFETIMES } from "./ending-row.js";
import { ShownOnce } from "./shown-once.js";

const ABILITIES: [string, string][] = [
  ["work", "Work"],
  ["watch", "Only watch"],
];

export function TokensDialog({ isAdmin, onClose }: { isAdmin: boolean; onClose(): void }): VNode {
  const { client, questions, sessions, user } = useApp();
  const { value, problem, reload } = useReloaded((signal) => client.tokens.list({ signal }), []);
  const tokens = value?.filter(({ kind }) => kind === "program" || kind === "issued").toReversed();
  const revoke = async ({ id }: Token): Promise<void> => {
    const text = "Whatever uses it stops at once, and so does every browser, link and token that came from it.";
    const question = { title: `Revoke ${id}?`, text, action: "Revoke", isDangerous: true };
    if (await questions.ask(question)) await client.tokens.revoke(id).finally(reload);
  };
  const reachOf = ({ session: id }: Token): string | null => {
    const session = sessions.all.value?.find((one) => one.id === id);
    return id && `only ${session ? nameFor(user, session) : id}`;
  };
  return (
    <Dialog title="Tokens" onClose={onClose}>
      <Problem text={problem} />
      {!tokens && !problem && <Loading text="Loading…" />}
      {tokens?.length === 0 && <p>You have made no tokens.</p>}
      <ul class="items">
        {tokens?.map((token) => (
          <EndingRow
            key={token.id}
            title={token.id}
            facts={[token.user, token.admin && "admin", reachOf(token), token.readOnly && "read-only"]}
            expiresAt={token.expiresAt}
            verb="Revoke"
            end={() => revoke(token)}
          />
        ))}
      </ul>
      <TokenForm isAdmin={isAdmin} onChange={reload} />
      <DoneAction onClose={onClose} />
    </Dialog>
  );
}

function TokenForm({ isAdmin, onChange }: { isAdmin: boolean; onChange(): void }): VNode {
  const { client, sessions, user } = useApp();
  const [holder, setHolder] = useState("");
  const [session, setSession] = useState("");
  const [ability, setAbility] = useState("work");
  const [expiresIn, setExpiresIn] = useState("30d");
  const [secret, setSecret] = useState<string | undefined>(undefined);
  const { submit, isBusy, problem } = useSubmit(async () => {
    const options = { session: session || undefined, readOnly: ability === "watch", expiresIn };
    setSecret((await client.tokens.create(holder.trim() || user, options).finally(onChange)).secret);
  });
  const reachable = (sessions.all.value ?? []).map((one): [string, string] => [one.id, nameFor(user, one)]);
  return (
    <form class="team-form" onSubmit={submit}>
      {isAdmin && <Field label="User" placeholder={user} value={holder} onChange={setHolder} />}
      <Select
        label="Reaches"
        value={session}
        options={[["", "All the user's sessions"], ...reachable]}
        onChange={setSession}
      />
      <div class="field-row">
        <Select label="May" value={ability} options={ABILITIES} onChange={setAbility} />
        <Select label="Lasts" value={expiresIn} options={LIFETIMES} onChange={setExpiresIn} />
      </div>
      {!isAdmin && <p class="hint">It also ends with this browser's sign-in.</p>}
      <Problem text={problem} />
      <button type="submit" class="button primary" aria-disabled={isBusy}>
        Make a token
      </button>
      {secret && <ShownOnce what="token" secret={secret} />}
    </form>
  );
}
