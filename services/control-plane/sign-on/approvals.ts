// Sign-ins that a person has finished in a browser, and whose client has yet to fetch its token.
import { createHash } from "node:crypto";
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import type { Records, RecordType } from "#lib/records/records.js";
import { openDisposable, type RecordStore } from "../backends/records.js";

const LIFETIME_MS = 5 * 60_000;
const MAX_PER_USER = 16;

/** Who has signed in. */
export interface Account {
  user: string;
  admin: boolean;
}

const Approval = v.object({ id: v.string(), user: v.string(), admin: v.boolean(), expiresAt: v.number() });
type Approval = v.InferOutput<typeof Approval>;

const APPROVALS: RecordType<Approval> = { name: "approval", version: 1, schema: Approval };

export class Approvals {
  private constructor(private readonly records: Records<Approval>) {}

  static async open(store: RecordStore): Promise<Approvals> {
    return new Approvals(await openDisposable(store, APPROVALS, "It only lists sign-ins that are under way."));
  }

  /** `proof` is what the client will bring. Only its digest is stored. */
  async add(proof: string, { user, admin }: Account): Promise<void> {
    const { records } = this;
    for (const old of records.list()) if (old.expiresAt <= Date.now()) await records.remove(old.id);
    if (records.list().filter((other) => other.user === user).length >= MAX_PER_USER) {
      throw new NetclodeError(
        "limit",
        `You have ${MAX_PER_USER} sign-ins under way, which is the limit. Wait a few minutes.`,
      );
    }
    await records.add({ id: idOf(proof), user, admin, expiresAt: Date.now() + LIFETIME_MS });
  }

  /** Of all who bring one proof, on any replica, only the first gets the account. */
  async take(proof: string): Promise<Account | undefined> {
    const approval = await this.records.find(idOf(proof));
    const isTaken = approval !== undefined && (await this.records.remove(approval.id));
    return isTaken && approval.expiresAt > Date.now() ? approval : undefined;
  }
}

function idOf(proof: string): string {
  return createHash("sha256").update(proof).digest("hex").slice(0, 60);
}
