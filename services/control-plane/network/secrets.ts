// Users' secrets. The control plane seals each value for the gateway, and gives none back.
import { NetclodeError } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { SECRET_RECORDS, type SealedSecret, secretId } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import {
  checkSecretName,
  checkSecretValue,
  missingHostsError,
  readSecretHosts,
  WELL_KNOWN_SECRETS,
} from "#lib/network/secret-rules.js";
import type { Backend } from "../backends/backend.js";
import { putInForce } from "../backends/gateways.js";
import { requireReachable } from "./fence-request.js";
import { makePlaceholder } from "./placeholder.js";

const MAX_SECRETS_PER_USER = 100;

export class Secrets {
  /** By owner, so that secrets that are set together cannot all slip under the limit. */
  private readonly writes = new KeyedMutex();

  constructor(
    private readonly backend: Pick<Backend, "records" | "gateways">,
    private readonly log: Logger,
  ) {}

  async list(owner: string): Promise<SealedSecret[]> {
    const all = (await this.backend.records.open(SECRET_RECORDS)).list();
    return all.filter((secret) => secret.owner === owner).sort((a, b) => a.name.localeCompare(b.name));
  }

  /** Asks the storage. */
  async find(owner: string, name: string): Promise<SealedSecret | undefined> {
    return (await this.backend.records.open(SECRET_RECORDS)).fetch(secretId(owner, name));
  }

  /** Fails unless the owner has this secret, and the gateway could use it. */
  async require(owner: string, name: string): Promise<void> {
    checkSecretName(name);
    const secret = await this.find(owner, name);
    if (!secret) throw await this.notFoundError(owner, name, `Set it with \`netclode secrets set ${name}\`.`);
    if ((await this.backend.gateways.key()).unseal(secret) !== undefined) return;
    throw new NetclodeError("failed", `${name} cannot be decrypted, as the gateway's key has changed. Set it again.`);
  }

  async set(owner: string, name: string, value: string, typedHosts: string[]): Promise<SealedSecret> {
    checkSecretName(name);
    checkSecretValue(name, value);
    const given = readSecretHosts(typedHosts);
    const { gateways } = this.backend;
    requireReachable(gateways, given);
    const records = await this.backend.records.open(SECRET_RECORDS);
    const secret = await this.writes.run(owner, async () => {
      const existing = await this.find(owner, name);
      const hosts = given.length > 0 ? given : (existing?.hosts ?? WELL_KNOWN_SECRETS.get(name));
      if (!hosts) throw missingHostsError(name);
      if (!existing && (await this.list(owner)).length >= MAX_SECRETS_PER_USER) {
        throw new NetclodeError("limit", `A user may have ${MAX_SECRETS_PER_USER} secrets. Delete one.`);
      }
      const scope = { owner, name, hosts: [...hosts] };
      const record = { id: secretId(owner, name), ...scope, sealed: (await gateways.key()).seal(scope, value) };
      if (!existing) await records.add(record);
      // Another replica may have added one first, which `add` leaves in place.
      if (await records.update(record.id, () => record)) return record;
      throw new NetclodeError("conflict", `${name} was deleted meanwhile. Set it again.`);
    });
    await putInForce(gateways, { secret: secret.id });
    this.log.info({ user: owner, secret: name }, "secret set");
    return secret;
  }

  async delete(owner: string, name: string): Promise<void> {
    checkSecretName(name);
    const id = secretId(owner, name);
    const wasThere = await (await this.backend.records.open(SECRET_RECORDS)).remove(id);
    if (!wasThere) throw await this.notFoundError(owner, name, "See `netclode secrets list`.");
    await putInForce(this.backend.gateways, { secret: id });
    this.log.info({ user: owner, secret: name }, "secret deleted");
  }

  /** A new placeholder that looks like the secret's value. */
  async newPlaceholder(owner: string, name: string): Promise<string> {
    const secret = await this.find(owner, name);
    return makePlaceholder((secret && (await this.backend.gateways.key()).unseal(secret)) ?? "");
  }

  private async notFoundError(owner: string, name: string, advice: string): Promise<NetclodeError> {
    const similar = (await this.list(owner)).find((other) => other.name.toLowerCase() === name.toLowerCase());
    const hint = similar ? `Letter case counts: yours is ${similar.name}.` : advice;
    return new NetclodeError("not-found", `You have no secret ${name}. ${hint}`);
  }
}
