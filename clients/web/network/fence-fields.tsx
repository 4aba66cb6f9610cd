// The part of the form for a new session that chooses its allowed hosts and its secrets.
import type { VNode } from "preact";
import { type ForkOrigin, useApp } from "../context.js";
import { Field } from "../ui/field.js";
import { Problem } from "../ui/notices.js";
import { useLoaded } from "../ui/use-loaded.js";

export interface Fence {
  /** As typed. */
  allow: string;
  secrets: string[];
}

export interface FenceFieldsProps {
  fence: Fence;
  fork: ForkOrigin | undefined;
  onChange(fence: Fence): void;
}

export function FenceFields({ fence, fork, onChange }: FenceFieldsProps): VNode {
  const { client } = useApp();
  const { value: secrets, problem } = useLoaded((signal) => client.secrets.list({ signal }), []);
  const choose = (name: string, isChosen: boolean): void => {
    const others = fence.secrets.filter((other) => other !== name);
    onChange({ ...fence, secrets: isChosen ? [...others, name] : others });
  };
  return (
    <details open={fork?.isToBeFenced}>
      <summary>Network and secrets</summary>
      <Field
        label="Allowed hosts"
        placeholder="example.com, @npm, or none"
        value={fence.allow}
        onChange={(allow) => onChange({ ...fence, allow })}
        isRequired={fork?.isToBeFenced && fence.secrets.length === 0}
      />
      <p class="hint">
        {fork?.session.fenced
          ? `If this is empty, the fork keeps the rules of ${fork.session.name}. Hosts here replace them.`
          : "The session reaches only these, and its secrets' hosts. If this is empty, it reaches every public host."}
      </p>
      <Problem text={problem} />
      {secrets?.length === 0 && <p class="hint">You have no secrets. The menu of the session list stores them.</p>}
      {secrets?.map(({ name, hosts }) => (
        <label key={name} class="check">
          <input
            type="checkbox"
            checked={fence.secrets.includes(name)}
            onChange={({ currentTarget }) => choose(name, currentTarget.checked)}
          />
          <span>
            {name} <small>{hosts.join(", ")}</small>
          </span>
        </label>
      ))}
    </details>
  );
}
