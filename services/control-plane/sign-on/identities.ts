// Gives each identity, which is an issuer and a subject, a user name that is its own for good.
import { createHash } from "node:crypto";
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import type { Records, RecordType } from "#lib/records/records.js";
import { USER_FORM } from "../auth/user-name.js";
import type { RecordStore } from "../backends/records.js";
import type { Person } from "./person.js";

const MAX_IDENTITIES = 10_000;
/** How much of the identity's digest goes into a name that cannot be its e-mail address: first little, then more. */
const SUFFIX_LENGTHS = [6, 20];

/** Its id is a digest of the user name, so that of two replicas that give out one name at once, only one succeeds. */
const Identity = v.object({ id: v.string(), user: v.string(), issuer: v.string(), subject: v.string() });
type Identity = v.InferOutput<typeof Identity>;

const IDENTITIES: RecordType<Identity> = { name: "identity", version: 1, schema: Identity };

export class Identities {
  private constructor(
    private readonly records: Records<Identity>,
    /** The names that the operator has given, by subject. */
    private readonly pinned: ReadonlyMap<string, string>,
    private readonly isInUse: (user: string) => Promise<boolean>,
  ) {}

  /** `isInUse` says whether a name has tokens, sessions or anything else that a newcomer must not inherit. */
  static async open(
    store: RecordStore,
    pinned: ReadonlyMap<string, string>,
    isInUse: (user: string) => Promise<boolean>,
  ): Promise<Identities> {
    return new Identities(await store.open(IDENTITIES), pinned, isInUse);
  }

  /** Undefined before the person's first sign-in. */
  find(person: Person): string | undefined {
    return this.pinned.get(person.subject) ?? this.records.list().find((known) => this.isHeldBy(known, person))?.user;
  }

  async findOrAdd(person: Person): Promise<string> {
    const found = this.find(person);
    if (found) return found;
    if (this.records.list().length >= MAX_IDENTITIES) {
      throw new NetclodeError(
        "limit",
        `${MAX_IDENTITIES} people have signed in, which is the limit. Tell the operator.`,
      );
    }
    const { issuer, subject } = person;
    for (const user of namesFor(person)) {
      const id = digestOf(user);
      const isFree = !(await this.records.fetch(id)) && !this.isPinned(user) && !(await this.isInUse(user));
      if (isFree) await this.records.add({ id, user, issuer, subject });
      const holder = await this.records.fetch(id);
      if (holder && this.isHeldBy(holder, person)) return user;
    }
    throw new NetclodeError(
      "conflict",
      "Each user name that you could have is taken. Ask the operator to give you one.",
    );
  }

  /** A name that the operator has given to a subject no longer belongs to whoever had it. */
  private isHeldBy({ user, issuer, subject }: Identity, person: Person): boolean {
    return issuer === person.issuer && subject === person.subject && !this.isPinned(user);
  }

  private isPinned(user: string): boolean {
    return [...this.pinned.values()].includes(user);
  }
}

/** Best first. Only a verified address gives a name with an @ in it, so colleagues can trust those. */
function namesFor({ issuer, subject, email, nickname }: Person): string[] {
  const stem = (nickname.toLowerCase().split("@")[0] ?? "").replace(/[^a-z0-9._-]|^[._-]+/g, "").slice(0, 32);
  const digest = digestOf(`${issuer} ${subject}`);
  const made = SUFFIX_LENGTHS.flatMap((length) => [stem, "user"].map((start) => `${start}+${digest.slice(0, length)}`));
  return [...(email ? [email] : []), ...made].filter((name) => USER_FORM.test(name));
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 40);
}
