// What is stored of a session's previews: which are public, and which have a port of their own.
import * as v from "valibot";
import { type Records, type RecordType, updateOrAdd } from "#lib/records/records.js";
import { openDisposable, type RecordStore } from "../backends/records.js";

const PublicPort = v.object({
  port: v.number(),
  /** In milliseconds since the epoch. */
  until: v.number(),
  /** The token that made it public. Visitors have that token's access to this port, and lose it with the token. */
  tokenId: v.string(),
  url: v.string(),
});
export type PublicPort = v.InferOutput<typeof PublicPort>;

const PreviewRecord = v.object({
  /** The session's id. */
  id: v.string(),
  publicPorts: v.array(PublicPort),
  /** Oldest first. The control plane listens on each `listenPort`, for that `port` of the session. */
  ownPorts: v.array(v.object({ port: v.number(), listenPort: v.number() })),
});
export type PreviewRecord = v.InferOutput<typeof PreviewRecord>;
export type PreviewRecords = Records<PreviewRecord>;

const PREVIEWS: RecordType<PreviewRecord> = { name: "preview", version: 1, schema: PreviewRecord };

export function openPreviewRecords(store: RecordStore): Promise<PreviewRecords> {
  return openDisposable(store, PREVIEWS, "Public previews then become private, and each preview needs a new link.");
}

/** Makes the session's record first, if it has none. */
export async function changeRecord(
  records: PreviewRecords,
  id: string,
  change: (record: PreviewRecord) => PreviewRecord,
): Promise<void> {
  await updateOrAdd(records, { id, publicPorts: [], ownPorts: [] }, change);
}
