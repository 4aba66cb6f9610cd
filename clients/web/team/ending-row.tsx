// A row for a share or a token, with the button that ends it.
import type { VNode } from "preact";
import { useSubmit } from "../ui/form.js";
import { Problem } from "../ui/notices.js";
import { shortTime } from "../ui/time.js";

export const LIFETIMES: [string, string][] = [
  ["1h", "An hour"],
  ["1d", "A day"],
  ["7d", "A week"],
  ["30d", "30 days"],
];

export interface EndingRowProps {
  title: string;
  facts: unknown[];
  expiresAt: string | null;
  verb: string;
  end(): Promise<unknown>;
}

export function EndingRow({ title, facts, expiresAt, verb, end }: EndingRowProps): VNode {
  const { submit, isBusy, problem } = useSubmit(end);
  return (
    <li>
      <div>
        <strong>{title}</strong>
        <small>{[...facts, expiresAt && `until ${shortTime(expiresAt)}`].filter(Boolean).join(" · ")}</small>
        <Problem text={problem} />
      </div>
      <button type="button" class="button" aria-label={`${verb} ${title}`} aria-disabled={isBusy} onClick={submit}>
        {verb}
      </button>
    </li>
  );
}
