// What one source, such as a program's reports or its title, says about a terminal.
import { type Activity, rankOf } from "#lib/activity/activity.js";

export type Status = Pick<Activity, "state" | "kind" | "message" | "app">;

/** Of equals, the first wins. */
export function mostUrgent(statuses: Iterable<Status | undefined>): Status | undefined {
  let best: Status | undefined;
  for (const status of statuses) {
    if (status && (!best || rankOf(status.state) < rankOf(best.state))) best = status;
  }
  return best;
}

/** What a running program's result becomes once the user has seen it. */
export function idleAfter({ app }: Status): Status {
  return { state: "idle", kind: "", message: "", app };
}

/** The scanner gives one character for each byte. This reads those bytes as UTF-8. */
export function decodeBytes(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}
