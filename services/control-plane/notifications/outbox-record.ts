// What is stored of a session's notifications, so that the next leader neither loses nor repeats one.
import * as v from "valibot";
import { ACTIVITY_STATES } from "#lib/activity/activity.js";
import type { RecordType } from "#lib/records/records.js";

const NoticeSchema = v.object({
  noticeId: v.string(),
  state: v.picklist(ACTIVITY_STATES),
  kind: v.string(),
  app: v.string(),
  terminal: v.string(),
  message: v.string(),
});

const OutboxSchema = v.object({
  /** The session's id. A session that has never caused a notification has no record. */
  id: v.string(),
  /** The ids of the notices that have been dealt with, oldest first. */
  told: v.array(v.string()),
  /** What the latest notification is about. */
  notice: NoticeSchema,
  /** The ids of the targets that have yet to get it. */
  owed: v.array(v.string()),
  /** When it was made, in milliseconds since the epoch. */
  madeAt: v.number(),
  /** How long after that the next one must wait. */
  gapMs: v.number(),
});

/** The part of an activity that a notification tells. */
export type Notice = v.InferOutput<typeof NoticeSchema>;
export type OutboxRecord = v.InferOutput<typeof OutboxSchema>;

export const OUTBOX_RECORDS: RecordType<OutboxRecord> = { name: "outbox", version: 1, schema: OutboxSchema };
