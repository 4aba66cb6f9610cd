// What the control plane stores for the gateway, and what the gateway logs for it.
import { createHash } from "node:crypto";
import * as v from "valibot";
import type { RecordType } from "#lib/records/records.js";

export const StoredRule = v.object({ host: v.string(), allowed: v.boolean() });

const Policy = v.object({
  /** The session's id. */
  id: v.string(),
  /** The session's name, for the command that a refusal suggests. */
  name: v.string(),
  owner: v.string(),
  rules: v.array(StoredRule),
  /** A placeholder is of use only on a connection from its own session. */
  secrets: v.array(v.object({ name: v.string(), placeholder: v.string() })),
});

const SealedSecret = v.object({
  /** From `secretId`. */
  id: v.string(),
  owner: v.string(),
  name: v.string(),
  hosts: v.array(v.string()),
  /** The value, as `seal` encrypts it. */
  sealed: v.string(),
});

const Visit = v.object({
  host: v.string(),
  port: v.number(),
  allowed: v.boolean(),
  count: v.number(),
  /** In milliseconds since the epoch. */
  lastAt: v.number(),
});

export const VisitLog = v.object({
  /** The session's id. */
  id: v.string(),
  /** The latest first. */
  visits: v.array(Visit),
  /** Names the last write, so that one whose answer was lost is not counted twice. */
  writeId: v.string(),
});

/** What a fenced session may reach, and which of its owner's secrets it has. */
export type Policy = v.InferOutput<typeof Policy>;
export type SealedSecret = v.InferOutput<typeof SealedSecret>;
/** A session's attempts on one port of one host, with one outcome. */
export type Visit = v.InferOutput<typeof Visit>;
export type VisitLog = v.InferOutput<typeof VisitLog>;

const SHARED = { version: 1, isForGateway: true };
export const POLICY_RECORDS: RecordType<Policy> = { ...SHARED, name: "policy", schema: Policy };
export const SECRET_RECORDS: RecordType<SealedSecret> = { ...SHARED, name: "sealed", schema: SealedSecret };
/** Only on Kubernetes. A local session's log is a file in its folder. */
export const VISIT_RECORDS: RecordType<VisitLog> = { ...SHARED, name: "visits", schema: VisitLog };

export function secretId(owner: string, name: string): string {
  return createHash("sha256")
    .update(JSON.stringify([owner, name]))
    .digest("hex")
    .slice(0, 32);
}
