// The lists in the network dialog: the log, the rules and the secrets.
import type { VNode } from "preact";
import type { Network, NetworkLogEntry, NetworkRule, Secret } from "#clients/sdk/index.js";
import { type Verdict, verdictOn } from "#clients/sdk/network-verdicts.js";
import { EVERY_HOST, patternFor } from "#lib/network/host-patterns.js";
import { PRESETS } from "#lib/network/presets.js";
import { useApp } from "../context.js";
import { shortTime } from "../ui/time.js";
import { HostName } from "./host-name.js";

const CHOSEN = { allow: "Allowed", deny: "Denied" } as const;

export type Decide = (verb: "allow" | "deny", hosts: string[]) => Promise<void>;

export function LogRows(props: { entries: NetworkLogEntry[]; network: Network; decide: Decide | undefined }): VNode {
  return (
    <ul class="items">
      {props.entries.map((entry) => (
        <li key={`${entry.host} ${entry.port} ${entry.allowed}`}>
          <div>
            <HostName host={patternFor(entry)} />
            <small>{describeEntry(entry)}</small>
          </div>
          <Choice host={patternFor(entry)} verdict={verdictOn(props.network, entry)} decide={props.decide} />
        </li>
      ))}
    </ul>
  );
}

function describeEntry({ port, allowed, count, lastAt }: NetworkLogEntry): string {
  const times = count === 1 ? "once" : `${count} times`;
  return `${allowed ? "Allowed" : "Refused"} ${times} on ${port} · ${shortTime(lastAt)}`;
}

export function RuleRows({ rules, decide }: { rules: NetworkRule[]; decide: Decide | undefined }): VNode {
  return (
    <ul class="items">
      {rules.map(({ host, allowed }) => (
        <li key={`${host} ${allowed}`}>
          <div>
            <HostName host={host} />
            <small>{describeRule({ host, allowed })}</small>
          </div>
          <Choice host={host} verdict={allowed ? "allowed" : "denied"} decide={decide} />
        </li>
      ))}
    </ul>
  );
}

function describeRule({ host, allowed }: NetworkRule): string | undefined {
  if (host === EVERY_HOST) return allowed ? "Every public host" : "Every host";
  return PRESETS[host]?.description;
}

export function SecretRows({ secrets }: { secrets: Secret[] }): VNode {
  return (
    <ul class="items">
      {secrets.map(({ name, hosts }) => (
        <li key={name}>
          <div>
            <strong>{name}</strong>
            <small>{hosts.length > 0 ? `Sent to ${hosts.join(", ")}` : "Deleted by its owner"}</small>
          </div>
        </li>
      ))}
    </ul>
  );
}

/** Both buttons keep their places, so that a second tap repeats a choice and never reverses it. */
function Choice({ host, verdict, decide }: { host: string; verdict: Verdict; decide: Decide | undefined }): VNode {
  const { toasts } = useApp();
  if (!decide) return <span class="hint">{verdict}</span>;
  const button = (verb: "allow" | "deny", label: string, isChosen: boolean): VNode => {
    const choose = (): void => {
      if (!isChosen) decide(verb, [host]).catch((error: unknown) => toasts.fail(error));
    };
    const text = isChosen ? CHOSEN[verb] : label;
    return (
      <button
        type="button"
        class={`button ${verb}`}
        aria-label={`${text} ${host}`}
        aria-pressed={isChosen}
        onClick={choose}
      >
        {text}
      </button>
    );
  };
  return (
    <span class="choice">
      {button("allow", "Allow", verdict === "allowed")}
      {button("deny", "Deny", verdict === "denied")}
    </span>
  );
}
