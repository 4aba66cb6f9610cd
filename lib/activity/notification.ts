// What a notification carries to a webhook and to a browser, and the link that it leads to.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { ActivityState } from "./activity.js";

export const WEBHOOK_FORMATS = ["json", "ntfy", "slack"] as const;
export type WebhookFormat = (typeof WEBHOOK_FORMATS)[number];

/** The JSON in a Web Push message. The sandbox chooses `body`, so show it as plain text. */
export interface PushPayload {
  /** Starts with the session's name, as in "api needs permission". */
  title: string;
  /** May be empty. */
  body: string;
  state: ActivityState;
  /** Null in a test. A newer notification about a session should replace the one that is showing. */
  sessionId: string | null;
  terminal: string | null;
  /** How many of the user's sessions need them, for the app's badge. */
  needyCount: number;
}

/** Leads to a terminal in the page, or with no terminal to the session, or with no session to the list. */
export function pageLink(pageUrl: string, sessionId: string | null, terminal: string | null): string {
  const page = `${pageUrl.replace(/\/+$/, "")}/`;
  if (!sessionId) return page;
  const fields = new URLSearchParams({ session: sessionId });
  if (terminal) fields.set("terminal", terminal);
  return `${page}#${fields}`;
}

export function parseWebhookFormat(text: string): WebhookFormat {
  const format = WEBHOOK_FORMATS.find((known) => known === text.trim().toLowerCase());
  if (format) return format;
  throw new NetclodeError("invalid", `"${printable(text, 40)}" is not a format. Use json, ntfy or slack.`);
}
