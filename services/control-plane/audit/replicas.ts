// Reads the audit entries of every replica. Each one serves its own to the others, which prove themselves with a key.
import { randomUUID } from "node:crypto";
import { lookup } from "node:dns/promises";
import { create } from "@bufbuild/protobuf";
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { messageOf } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import { servePsk } from "#lib/rpc/node/psk-server.js";
import { Router } from "#lib/rpc/node/router.js";
import { type AuditEntry, AuditEntrySchema, type AuditFilter, ReplicaService } from "#proto/netclode/v1/audit_pb.js";
import { connectToAgent } from "../agents/agents.js";
import { keyFor } from "../auth/derived-key.js";
import { answersTo } from "../snapshots/copier-calls.js";
import { matcherFor } from "./audit-entry.js";
import type { AuditTrail } from "./audit-trail.js";

const PORT = 7090;
const PSK_IDENTITY = "replica";
const ANSWER_MS = 10_000;
/** This many entries keep a message below the size limit. */
const BATCH_ENTRIES = 500;

/** What one replica holds, or all of them. */
export interface Held {
  entries: AuditEntry[];
  /** In milliseconds since the epoch. */
  completeSince: number;
}

export class Replicas {
  private readonly id = randomUUID();
  private readonly key: Buffer;

  /** `service` is the name that resolves to the address of each replica. It is undefined where there is only one. */
  constructor(
    private readonly trail: AuditTrail,
    readonly service: string | undefined,
    masterKey: Uint8Array,
  ) {
    this.key = keyFor(masterKey, "replica calls");
  }

  async listen(log: Logger): Promise<void> {
    if (!this.service) return;
    const router = new Router<undefined>((_call, run) => run(undefined));
    router.stream(ReplicaService.method.readOwnAudit, async (stream) => {
      const own = this.readOwn((await stream.first()).filter);
      const completeSince = timestampFromMs(own.completeSince);
      for (const entries of batchesOf(own.entries)) await stream.write({ entries, completeSince, replica: this.id });
    });
    await servePsk(router.httpHandler(), { sessionId: PSK_IDENTITY, key: this.key, listen: { port: PORT } }, log);
  }

  /** Oldest first, with a warning for each replica that is missing. */
  async readAll(filter: AuditFilter | undefined, signal: AbortSignal): Promise<Held & { warnings: string[] }> {
    const warnings: string[] = [];
    const hosts = await this.hosts().catch((error: unknown) => {
      warnings.push(`Cannot find the other replicas, so their entries are missing: ${messageOf(error)}.`);
      return [];
    });
    const byReplica = new Map([[this.id as string, this.readOwn(filter)]]);
    const ask = (host: string): Promise<void> =>
      this.readFrom(host, filter, signal).then(
        ({ replica, held }) => void byReplica.set(replica, held),
        (error: unknown) =>
          void warnings.push(`The entries of the replica at ${host} are missing: ${messageOf(error)}`),
      );
    await Promise.all(hosts.map(ask));
    const all = [...byReplica.values()];
    const timeOf = ({ at }: AuditEntry): number => (at ? timestampMs(at) : 0);
    return {
      entries: all.flatMap(({ entries }) => entries).sort((a, b) => timeOf(a) - timeOf(b)),
      completeSince: Math.max(...all.map(({ completeSince }) => completeSince)),
      warnings,
    };
  }

  private readOwn(filter: AuditFilter | undefined): Held {
    const wanted = this.trail.entries().filter(matcherFor(filter));
    return {
      entries: wanted.map((entry) => create(AuditEntrySchema, { ...entry, at: timestampFromMs(entry.at) })),
      completeSince: this.trail.completeSince,
    };
  }

  private async hosts(): Promise<string[]> {
    return this.service ? (await lookup(this.service, { all: true })).map(({ address }) => address) : [];
  }

  private async readFrom(
    host: string,
    filter: AuditFilter | undefined,
    signal: AbortSignal,
  ): Promise<{ replica: string; held: Held }> {
    const connection = connectToAgent(PSK_IDENTITY, this.key, { host, port: PORT });
    const limited = AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]);
    const held: Held = { entries: [], completeSince: 0 };
    let replica = "";
    try {
      for await (const answer of answersTo(connection, ReplicaService.method.readOwnAudit, { filter }, limited)) {
        replica = answer.replica;
        held.entries.push(...answer.entries);
        if (answer.completeSince) held.completeSince = timestampMs(answer.completeSince);
      }
    } finally {
      connection.close();
    }
    return { replica, held };
  }
}

/** There is always a first batch, even if it is empty. */
export function* batchesOf(entries: AuditEntry[]): Generator<AuditEntry[], void> {
  for (let at = 0; at === 0 || at < entries.length; at += BATCH_ENTRIES) yield entries.slice(at, at + BATCH_ENTRIES);
}
