// The latest entries of the audit trail, for an admin.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AuditEntry } from "#clients/sdk/index.js";
import { useApp } from "../context.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { Loading, Problem } from "../ui/notices.js";
import { shortTime } from "../ui/time.js";
import { useReloaded } from "../ui/use-loaded.js";

const MAX_SHOWN = 100;

export function AuditDialog({ onClose }: { onClose(): void }): VNode {
  const { client } = useApp();
  const { value: trail, problem, reload } = useReloaded((signal) => client.audit.read({ signal }), []);
  const [filter, setFilter] = useState("");
  const words = filter.toLowerCase().split(/\s+/);
  const fitting = trail?.entries.filter((entry) => words.every((word) => textOf(entry).includes(word))) ?? [];
  return (
    <Dialog title="Audit trail" onClose={onClose}>
      <Field label="Filter" placeholder="A user, a session or an action" value={filter} onChange={setFilter} />
      <Problem text={problem ?? trail?.warnings.join(" ")} />
      {!trail && !problem && <Loading text="Loading…" />}
      {trail && (
        <p class="hint">
          The latest {Math.min(fitting.length, MAX_SHOWN)} of {fitting.length} since {shortTime(trail.completeSince)}.
          Earlier entries are in the logs.
        </p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <ul class="items audit" aria-label="Entries" tabIndex={0}>
        {fitting
          .slice(-MAX_SHOWN)
          .toReversed()
          .map((entry, index) => (
            <Row key={index} entry={entry} />
          ))}
      </ul>
      <DoneAction onClose={onClose}>
        <button type="button" class="button" onClick={reload}>
          Refresh
        </button>
      </DoneAction>
    </Dialog>
  );
}

function Row({ entry }: { entry: AuditEntry }): VNode {
  const { at, user, action, sessionName, outcome, target, reason, from, forwardedFor } = entry;
  return (
    <li>
      <div>
        <span>
          <strong>{user ?? "Someone"}</strong> {action} {sessionName}{" "}
          {outcome !== "ok" && <span class="warning">{outcome}</span>}
        </span>
        <small>{[shortTime(at), target, reason, forwardedFor, from].filter(Boolean).join(" · ")}</small>
      </div>
    </li>
  );
}

function textOf(entry: AuditEntry): string {
  return Object.values(entry).join(" ").toLowerCase();
}
