// What is stored of the users with whom a session is shared.
import * as v from "valibot";
import type { RecordType } from "#lib/records/records.js";

/** Times are milliseconds since the epoch. */
const UserShare = v.object({
  user: v.string(),
  isReadOnly: v.boolean(),
  createdAt: v.number(),
  expiresAt: v.optional(v.number()),
});
export type UserShare = v.InferOutput<typeof UserShare>;

const ShareRecord = v.object({
  /** The session's id. */
  id: v.string(),
  users: v.array(UserShare),
});
export type ShareRecord = v.InferOutput<typeof ShareRecord>;

export const SHARE_RECORDS: RecordType<ShareRecord> = { name: "share", version: 1, schema: ShareRecord };
