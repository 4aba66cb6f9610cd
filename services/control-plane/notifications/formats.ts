// The request that carries a notification to each kind of target.
//
// The sandbox chooses a notice's message and terminal. They appear only in a request's body, as plain text,
// and percent-encoded in the link. The title is made of the session's name and fixed words.
import { createHash } from "node:crypto";
import { MAX_MESSAGE_LENGTH } from "#lib/activity/activity.js";
import { type PushPayload, pageLink, type WebhookFormat } from "#lib/activity/notification.js";
import { printable } from "#lib/base/printable.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";
import type { Notice } from "./outbox-record.js";
import type { Content } from "./post.js";
import { encryptPush } from "./push-encryption.js";
import type { Subscription } from "./target-record.js";
import type { Vapid } from "./vapid.js";

/** How long a push service keeps a message for a phone that is off: a night, with some to spare. */
const PUSH_TTL_SECONDS = 86_400;
const ZERO_WIDTH_SPACE = "\u200b";

const BLOCKED_WORDS = new Map([
  ["permission", "needs permission"],
  ["question", "has a question"],
  ["auth", "needs you to sign in"],
]);

/** ntfy shows each of these as an emoji. */
const NTFY_TAGS: Readonly<Partial<Record<Notice["state"], string>>> = { blocked: "raised_hand", error: "x" };

export interface Notification {
  /** Null in a test. */
  sessionId: string | null;
  sessionName: string;
  notice: Notice;
  /** How many of the user's sessions need them. */
  needyCount: number;
}

export function webhookContent(format: WebhookFormat, notification: Notification, pageUrl: string): Content {
  const { sessionId, sessionName, notice } = notification;
  const terminal = plain(notice.terminal) || null;
  const url = pageLink(pageUrl, sessionId, terminal);
  if (format === "ntfy") return ntfyContent(notification, url);
  if (format === "slack") return slackContent(notification, url);
  return jsonContent({ session: sessionName, terminal, state: notice.state, message: plain(notice.message), url });
}

export function pushContent(subscription: Subscription, notification: Notification, vapid: Vapid): Content {
  const { sessionId, notice, needyCount } = notification;
  const payload: PushPayload = {
    title: titleOf(notification),
    body: bodyOf(notice),
    state: notice.state,
    sessionId,
    terminal: plain(notice.terminal) || null,
    needyCount,
  };
  // A message that still waits at the push service is replaced by a newer one of the same topic. The service can read
  // the topic, so it is a digest. Apple takes only well-formed base64url.
  const topic = createHash("sha256").update(`${subscription.auth} ${sessionId}`).digest().toString("base64url", 0, 24);
  return {
    headers: {
      authorization: vapid.authorization(subscription.url),
      "content-type": "application/octet-stream",
      "content-encoding": "aes128gcm",
      ttl: String(PUSH_TTL_SECONDS),
      // Android holds back anything less urgent while the phone lies unused, which is just when it is wanted.
      urgency: "high",
      topic,
    },
    body: encryptPush(JSON.stringify(payload), subscription),
  };
}

function ntfyContent(notification: Notification, url: string): Content {
  const { notice } = notification;
  const title = titleOf(notification);
  return {
    headers: {
      "content-type": "text/plain; charset=utf-8",
      title,
      click: url,
      priority: notice.state === "done" ? "default" : "high",
      tags: NTFY_TAGS[notice.state] ?? "white_check_mark",
    },
    // For an empty body, ntfy would show "triggered".
    body: Buffer.from(bodyOf(notice) || title),
  };
}

/** Slack shows the blocks in the channel, and `text` in a phone's notification. */
function slackContent(notification: Notification, url: string): Content {
  const lines = [titleOf(notification), defuse(bodyOf(notification.notice))];
  const text = escapeForSlack(lines.filter(Boolean).join("\n"));
  const link = escapeForSlack(url);
  return jsonContent({
    text: `${text}\n${link}`,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "section", text: { type: "plain_text", text, emoji: false } },
      { type: "context", elements: [{ type: "mrkdwn", text: `<${link}|Open in netclode>`, verbatim: true }] },
    ],
  });
}

function escapeForSlack(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/**
 * Breaks up mentions, URLs and Markdown links with an invisible character. Slack finds bare URLs by itself, and other
 * chat servers that take its format find all three.
 */
function defuse(text: string): string {
  return text.replace(/@|:(?=\/\/)|\](?=\()|www(?=\.)/gi, `$&${ZERO_WIDTH_SPACE}`);
}

function jsonContent(value: object): Content {
  return { headers: { "content-type": "application/json" }, body: Buffer.from(JSON.stringify(value)) };
}

function titleOf({ sessionId, sessionName, notice }: Notification): string {
  if (sessionId === null) return "A test from netclode";
  if (notice.state === "blocked") return `${sessionName} ${BLOCKED_WORDS.get(notice.kind) ?? "needs you"}`;
  return `${sessionName} ${notice.state === "error" ? "has an error" : "is done"}`;
}

/** The message, after the name of its terminal unless that is the usual one. A job's message names the job. */
function bodyOf({ terminal, message }: Notice): string {
  return [terminal === DEFAULT_TERMINAL ? "" : terminal, message].map(plain).filter(Boolean).join(": ");
}

/** One line of well-formed text. Half of a surrogate pair would make some receivers refuse the whole JSON. */
function plain(text: string): string {
  return printable(text, MAX_MESSAGE_LENGTH)
    .replace(/[\u2028\u2029]/g, " ")
    .replace(/\p{Cs}/gu, "\ufffd")
    .trim();
}
