// Keeps the master key and the tokens in Secrets, beside the sandboxes, so that they outlive an uninstall.
import { randomBytes } from "node:crypto";
import * as v from "valibot";
import { NetclodeError } from "../../../../lib/base/errors.js";
import { sleep } from "../../../../lib/base/waiting.js";
import type { Logger } from "../../../../lib/host/logger.js";
import { StoredToken } from "../../auth/token-record.js";
import type { CredentialStore, TokenRecord } from "../sandboxes.js";
import type { Api, Stored } from "./api.js";
import { Informer } from "./informer.js";
import { isNewerFormat, LABEL, labelOf, labelsFor, newerFormatError } from "./labels.js";
import { readSecret, secretOf } from "./manifests.js";

const MASTER_KEY = "master-key";
/** `netclode login --context` reads this Secret. */
const FIRST_TOKEN = "admin-token";
/** Anyone can present an unknown token, so only this many a second may cost a call to the API. */
const LOOKUPS_PER_SECOND = 10;
/** The rest wait this long instead, in which the watch brings any real token. */
const WATCH_LAG_MS = 1_000;

const RECORD = v.pipe(v.string(), v.parseJson(), StoredToken);

/** Undefined for a record that is damaged or of a newer format, which then admits nobody. */
export function tokenOf(secret: Stored<"secrets">): TokenRecord | undefined {
  const result = v.safeParse(RECORD, readSecret(secret, "record"));
  return result.success && !isNewerFormat(secret) ? result.output : undefined;
}

export class KubernetesCredentials implements CredentialStore {
  private readonly secrets: Informer<"secrets">;
  private readonly tokens = new Map<string, TokenRecord>();
  private readonly listeners = new Set<(id: string) => void>();
  private lookups = { second: 0, count: 0 };

  private constructor(
    private readonly api: Api,
    readonly masterKey: Uint8Array,
    log: Logger,
  ) {
    this.secrets = new Informer(api, "secrets", { labelSelector: LABEL.token }, log, (secret, isGone) => {
      const id = labelOf(secret, "token");
      const record = isGone ? undefined : tokenOf(secret);
      if (record) this.tokens.set(id, record);
      else if (this.tokens.delete(id)) for (const listener of this.listeners) listener(id);
    });
  }

  static async open(api: Api, log: Logger): Promise<KubernetesCredentials> {
    const key = (await keepOnce(api, MASTER_KEY, "key", randomBytes(32).toString("hex"))).trim();
    if (!/^[0-9a-f]{64}$/.test(key)) {
      throw new NetclodeError(
        "invalid",
        `The Secret ${MASTER_KEY} is damaged. Restore it, or delete it and then pause and resume each session.`,
      );
    }
    const credentials = new KubernetesCredentials(api, Buffer.from(key, "hex"), log);
    await credentials.secrets.start();
    return credentials;
  }

  keepFirstToken(candidate: string): Promise<string> {
    return keepOnce(this.api, FIRST_TOKEN, "token", candidate);
  }

  async dropFirstToken(): Promise<void> {
    await this.api.delete("secrets", FIRST_TOKEN);
  }

  listTokens(): TokenRecord[] {
    return [...this.tokens.values()];
  }

  async findToken(id: string): Promise<TokenRecord | undefined> {
    if (!this.tokens.has(id)) {
      const second = Math.floor(performance.now() / 1000);
      if (second !== this.lookups.second) this.lookups = { second, count: 0 };
      if (this.lookups.count++ < LOOKUPS_PER_SECOND) await this.secrets.fetch(secretName(id));
      else await sleep(WATCH_LAG_MS);
    }
    return this.tokens.get(id);
  }

  async addToken(record: TokenRecord): Promise<void> {
    const metadata = { name: secretName(record.id), labels: labelsFor({ [LABEL.token]: record.id }) };
    this.secrets.observe(await this.api.ensure("secrets", secretOf(metadata, "record", JSON.stringify(record))));
  }

  async removeToken(id: string): Promise<boolean> {
    const name = secretName(id);
    const wasThere = await this.api.delete("secrets", name);
    const known = this.secrets.get(name);
    if (known) this.secrets.forget(known.metadata);
    return wasThere;
  }

  watchRemovals(listener: (id: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

/** Of replicas that start together, the first one's value wins. */
async function keepOnce(api: Api, name: string, key: string, candidate: string): Promise<string> {
  const stored =
    (await api.get("secrets", name)) ??
    (await api.ensure("secrets", secretOf({ name, labels: labelsFor() }, key, candidate)));
  if (isNewerFormat(stored)) throw newerFormatError(`The Secret ${name}`, stored);
  return readSecret(stored, key);
}

function secretName(id: string): string {
  return `token-${id}`;
}
