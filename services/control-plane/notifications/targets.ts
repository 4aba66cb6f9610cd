// Each user's targets: the webhooks and browsers to which their notifications go.
import { parseWebhookFormat } from "#lib/activity/notification.js";
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { finishesWithin } from "#lib/base/waiting.js";
import type { GuardedResolver } from "#lib/host/guarded-resolver.js";
import type { Logger } from "#lib/host/logger.js";
import { randomId } from "#lib/host/random-id.js";
import type { Records } from "#lib/records/records.js";
import { ancestorsOf, hasExpired, isBrowser, validTokens } from "../auth/token-family.js";
import type { TokenRecord } from "../auth/token-record.js";
import { type BrowserKeys, checkBrowserKeys } from "./push-encryption.js";
import { type Failure, recordIdOf, type Target, type TargetsRecord } from "./target-record.js";
import { parseTargetUrl } from "./target-url.js";

/** With the longest URLs and failures, these together still fit in one record. */
const MAX_WEBHOOKS = 20;
const MAX_SUBSCRIPTIONS = 32;
/** A name that takes longer to look up is accepted. Each delivery checks it anyway. */
const EARLY_CHECK_MS = 3_000;
/** A target that keeps failing in the same way costs one write in this time. */
const SAME_FAILURE_MS = 60_000;

export class Targets {
  /** By user. Without it, the outcomes of one notification would all race for the same record. */
  private readonly writes = new KeyedMutex();

  constructor(
    private readonly records: Records<TargetsRecord>,
    private readonly tokens: Records<TokenRecord>,
    private readonly resolver: GuardedResolver,
    private readonly log: Logger,
  ) {}

  /** From memory. It may still hold a subscription whose token has ended. */
  stored(user: string): Target[] {
    return this.records.list().find((record) => record.user === user)?.targets ?? [];
  }

  /** Oldest first. It removes the subscriptions whose tokens have ended. */
  async list(user: string): Promise<Target[]> {
    const targets = (await this.records.find(recordIdOf(user)))?.targets ?? [];
    const ended = new Set<string>();
    for (const target of targets) {
      if (target.format === "push" && !(await this.isValid(target.tokenId))) ended.add(target.tokenId);
    }
    const isLive = (target: Target): boolean => target.format !== "push" || !ended.has(target.tokenId);
    if (ended.size > 0) await this.change(user, (all) => all.filter(isLive)).catch(this.logUnsaved);
    return targets.filter(isLive);
  }

  /** Like `list`, but empty for a user who has only scoped tokens left, or none. So revoking them also ends these. */
  async recipients(user: string): Promise<Target[]> {
    const own = this.tokens.list().filter((token) => token.user === user);
    return validTokens(own).some(({ scope }) => !scope) ? this.list(user) : [];
  }

  /** Takes an id as the user typed it. */
  async find(user: string, typedId: string): Promise<Target> {
    const id = typedId.trim().toLowerCase();
    const hasId = (target: Target): boolean => target.id === id;
    // Another replica may have added it just now. A change reads the storage, even if it changes nothing.
    const target = (await this.list(user)).find(hasId) ?? (await this.change(user, (all) => all))?.find(hasId);
    if (target) return target;
    throw new NetclodeError("not-found", "You have no target with that id. See `netclode notifications list`.");
  }

  async addWebhook(user: string, typedUrl: string, typedFormat: string): Promise<Target> {
    const format = parseWebhookFormat(typedFormat || "json");
    const url = await this.checkUrl(typedUrl, format);
    return this.add(user, { id: randomId(), format, url, createdAt: Date.now() }, () => false);
  }

  async addSubscription(token: TokenRecord, endpoint: string, keys: BrowserKeys): Promise<Target> {
    const url = await this.checkUrl(endpoint, "push");
    const fields = { id: randomId(), url, createdAt: Date.now(), tokenId: token.id, ...checkBrowserKeys(keys) };
    // A browser has one subscription at a time. An ordinary token may be in use in several browsers.
    const isOutdated = (other: Target): boolean =>
      isBrowser(token) && other.format === "push" && other.tokenId === token.id;
    return this.add(token.user, { format: "push", ...fields }, isOutdated);
  }

  async remove(user: string, id: string): Promise<void> {
    await this.change(user, (all) => all.filter((target) => target.id !== id));
    this.log.info({ user, target: id }, "notification target removed");
  }

  /** Stores how a delivery went: its failure, or undefined for a success. It never rejects. */
  async noteOutcome(user: string, id: string, failure: Failure | undefined): Promise<void> {
    const earlier = this.stored(user).find((target) => target.id === id)?.lastFailure;
    if (!isNews(earlier, failure)) return;
    const note = (target: Target): Target => (target.id === id ? { ...target, lastFailure: failure } : target);
    await this.change(user, (all) => all.map(note)).catch(this.logUnsaved);
  }

  /** Calls `listener` with each user whose targets change. The result unsubscribes. */
  watch(listener: (user: string) => void): () => void {
    return this.records.watch((_id, record) => {
      if (record) listener(record.user);
    });
  }

  /** Removes each subscription when its token is removed. The result unsubscribes. */
  followRevocations(): () => void {
    return this.tokens.watch((tokenId, token) => {
      if (token) return;
      const isOfToken = (target: Target): boolean => target.format === "push" && target.tokenId === tokenId;
      const user = this.records.list().find(({ targets }) => targets.some(isOfToken))?.user;
      if (user) this.list(user).catch(this.logUnsaved);
    });
  }

  /** A target that has the same URL keeps its id and its history. Any other that `isOutdated` is removed. */
  private async add(user: string, added: Target, isOutdated: (other: Target) => boolean): Promise<Target> {
    const existing = await this.list(user);
    if (existing.length === 0) await this.records.add({ id: recordIdOf(user), user, targets: [] });
    const targets = await this.change(user, (all) => {
      const { id, createdAt, lastFailure } = all.find(({ url }) => url === added.url) ?? added;
      const others = all.filter((other) => other.id !== id && !isOutdated(other));
      requireRoom(others, added);
      return [...others, { ...added, id, createdAt, lastFailure }].sort((a, b) => a.createdAt - b.createdAt);
    });
    const target = targets?.find(({ url }) => url === added.url);
    if (!target) {
      throw new NetclodeError(
        "unsupported",
        "Your stored targets are damaged, or come from a newer netclode, so they stay as they are. Ask the operator.",
      );
    }
    this.log.info({ user, target: target.id, format: target.format }, "notification target added");
    return target;
  }

  private async checkUrl(typed: string, format: Target["format"]): Promise<string> {
    const url = parseTargetUrl(typed, format);
    if (this.resolver.policy.allowsAll) return url.href;
    const check = this.resolver.resolve(url.hostname).catch((error: unknown) => {
      if (hasReason(error, "forbidden")) throw error;
    });
    await finishesWithin(check, EARLY_CHECK_MS);
    return url.href;
  }

  /** Undefined if the user has no record. */
  private async change(user: string, change: (targets: Target[]) => Target[]): Promise<Target[] | undefined> {
    const update = (record: TargetsRecord): TargetsRecord => ({ ...record, targets: change(record.targets) });
    const changed = await this.writes.run(user, () => this.records.update(recordIdOf(user), update));
    return changed?.targets;
  }

  /** It asks the storage about a token that is not in memory, so a new one is never taken for revoked. */
  private async isValid(tokenId: string): Promise<boolean> {
    const token = await this.tokens.find(tokenId);
    if (!token || hasExpired(token)) return false;
    const ancestors = await Promise.all(ancestorsOf(token).map((id) => this.tokens.find(id)));
    return ancestors.every(Boolean);
  }

  private readonly logUnsaved = (error: unknown): void => {
    this.log.warn({ reason: messageOf(error) }, "cannot update a user's notification targets");
  };
}

function requireRoom(others: Target[], added: Target): void {
  const isPush = added.format === "push";
  const limit = isPush ? MAX_SUBSCRIPTIONS : MAX_WEBHOOKS;
  if (others.filter(({ format }) => (format === "push") === isPush).length < limit) return;
  throw new NetclodeError(
    "limit",
    `You have ${limit} ${isPush ? "subscribed browsers" : "webhooks"}, which is the limit. ` +
      "Remove one with `netclode notifications remove`.",
  );
}

function isNews(earlier: Failure | undefined, latest: Failure | undefined): boolean {
  if (!earlier || !latest) return earlier !== latest;
  const isSame = earlier.message === latest.message && earlier.retryAt === latest.retryAt;
  return !isSame || latest.at - earlier.at >= SAME_FAILURE_MS;
}
