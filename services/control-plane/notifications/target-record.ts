// What is stored of a user's webhooks and push subscriptions. Their URLs are secrets, so never log one.
import { createHash } from "node:crypto";
import * as v from "valibot";
import { WEBHOOK_FORMATS } from "#lib/activity/notification.js";
import type { RecordType } from "#lib/records/records.js";

// Times are milliseconds since the epoch.
const FailureSchema = v.object({
  at: v.number(),
  message: v.string(),
  /** From the target's Retry-After. Until then it is sent nothing but tests. */
  retryAt: v.optional(v.number()),
});

const COMMON_FIELDS = {
  id: v.string(),
  url: v.string(),
  createdAt: v.number(),
  /** Set if the latest delivery failed. */
  lastFailure: v.optional(FailureSchema),
};

const WebhookSchema = v.object({ ...COMMON_FIELDS, format: v.picklist(WEBHOOK_FORMATS) });

const SubscriptionSchema = v.object({
  ...COMMON_FIELDS,
  format: v.literal("push"),
  /** The subscription lasts as long as this token. */
  tokenId: v.string(),
  /** The browser's public key and its authentication secret, in base64url. */
  p256dh: v.string(),
  auth: v.string(),
});

/** One record holds all of a user's targets, so that their limits hold even if several replicas add at once. */
const TargetsSchema = v.object({
  /** From `recordIdOf`. */
  id: v.string(),
  user: v.string(),
  /** Oldest first. */
  targets: v.array(v.variant("format", [WebhookSchema, SubscriptionSchema])),
});

export type Failure = v.InferOutput<typeof FailureSchema>;
export type Webhook = v.InferOutput<typeof WebhookSchema>;
export type Subscription = v.InferOutput<typeof SubscriptionSchema>;
export type Target = Webhook | Subscription;
export type TargetsRecord = v.InferOutput<typeof TargetsSchema>;

export const TARGET_RECORDS: RecordType<TargetsRecord> = { name: "targets", version: 1, schema: TargetsSchema };

/** A user's name may hold characters that a record's id cannot. */
export function recordIdOf(user: string): string {
  return createHash("sha256").update(user).digest("hex").slice(0, 32);
}
