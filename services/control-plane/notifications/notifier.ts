// Puts notifications together. Every replica manages targets and sends tests, and the leader tells users of sessions.
import { setMaxListeners } from "node:events";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { onAbort } from "#lib/base/waiting.js";
import { AddressPolicy } from "#lib/host/address-policy.js";
import { GuardedResolver } from "#lib/host/guarded-resolver.js";
import type { Logger } from "#lib/host/logger.js";
import type { StoredActivities } from "../activity/stored-activities.js";
import { TOKEN_RECORDS } from "../auth/token-record.js";
import type { Backend } from "../backends/backend.js";
import { removeRecordsOfDeletedSessions } from "../sessions/session-records.js";
import type { Settings } from "../settings.js";
import { type Notice, OUTBOX_RECORDS } from "./outbox-record.js";
import { PACE } from "./pace.js";
import { Sender, type SenderParts } from "./sender.js";
import { countNeedy, type NotifierParts, SessionNotifier } from "./session-notifier.js";
import { TARGET_RECORDS, type Target } from "./target-record.js";
import { Targets } from "./targets.js";
import { defaultContact, Vapid } from "./vapid.js";

const REFUSAL_ADVICE = "The operator can allow its range in NETCLODE_NOTIFICATION_RANGES.";

const TEST_NOTICE: Notice = {
  noticeId: "",
  state: "done",
  kind: "",
  app: "",
  terminal: "",
  message: "This is a test. You will be told here when a session needs you.",
};

export interface NotifierOptions extends Pick<SenderParts, "pageUrl" | "metrics"> {
  backend: Pick<Backend, "sandboxes" | "records">;
  activities: StoredActivities;
  settings: Settings;
  log: Logger;
}

/**
 * Returns the error if the stored targets or outboxes are damaged or of a newer format. Notifications are then off,
 * and the files stay as they are, but users still reach their sessions.
 */
export async function openNotifier(options: NotifierOptions): Promise<Notifier | NetclodeError> {
  try {
    return await Notifier.open(options);
  } catch (error) {
    if (!hasReason(error, "invalid", "unsupported")) throw error;
    options.log.error({ reason: error.message }, "notifications are off");
    return new NetclodeError(
      "failed",
      `Notifications are off. ${error.message} Mend that, and restart the control plane.`,
    );
  }
}

export class Notifier {
  readonly targets: Targets;
  /** The users whose test is under way. */
  private readonly testing = new Set<string>();

  private constructor(
    private readonly parts: NotifierParts,
    readonly vapid: () => Vapid,
  ) {
    this.targets = parts.targets;
  }

  static async open(options: NotifierOptions, pace = PACE): Promise<Notifier> {
    const { backend, activities, settings, pageUrl, metrics, log } = options;
    const { sandboxes, records } = backend;
    const [targetRecords, outboxes, tokens] = await Promise.all([
      records.open(TARGET_RECORDS),
      records.open(OUTBOX_RECORDS),
      records.open(TOKEN_RECORDS),
    ]);
    const defaultRanges = settings.NETCLODE_BACKEND === "local" ? "any" : "public";
    const policy = settings.NETCLODE_NOTIFICATION_RANGES ?? new AddressPolicy(defaultRanges);
    const resolver = new GuardedResolver(policy, REFUSAL_ADVICE);
    const targets = new Targets(targetRecords, tokens, resolver, log);

    // The key is derived on first use, so that a start does not wait for it.
    let derived: Vapid | undefined;
    const vapid = (): Vapid => {
      const contact = settings.NETCLODE_PUSH_CONTACT ?? defaultContact(settings.NETCLODE_PUBLIC_URL);
      derived ??= new Vapid(records.masterKey, contact);
      return derived;
    };
    const sender = new Sender({ targets, resolver, vapid, pageUrl, metrics, pace, log });
    return new Notifier({ sandboxes, activities, outboxes, targets, sender, pace, log }, vapid);
  }

  /** Sends a test to the target with this id, or for an empty id to all. Each comes back with its failure, if any. */
  async test(user: string, id: string, signal: AbortSignal): Promise<Target[]> {
    if (this.testing.has(user)) throw new NetclodeError("limit", "A test of yours is under way. Wait for it to end.");
    this.testing.add(user);
    try {
      const chosen = id ? [await this.targets.find(user, id)] : await this.targets.list(user);
      const needyCount = countNeedy(this.parts, user);
      const notification = { sessionId: null, sessionName: "netclode", notice: TEST_NOTICE, needyCount };
      setMaxListeners(0, signal);
      const testOne = async (target: Target): Promise<Target> => {
        const { failure } = await this.parts.sender.send(user, target, notification, signal);
        return { ...target, lastFailure: failure };
      };
      return await Promise.all(chosen.map(testOne));
    } finally {
      this.testing.delete(user);
    }
  }

  /** The leader's task. It runs no timer while nothing is due. */
  lead(signal: AbortSignal): void {
    const { sandboxes, activities, outboxes, targets, log } = this.parts;
    // Each target has one request at a time. So a slow one holds up only itself, and gets its notifications in order.
    const requests = new KeyedSemaphore(1);
    const notifiers = new Map<string, SessionNotifier>();
    const check = (id: string): void => {
      const sandbox = sandboxes.get(id);
      if (!sandbox) {
        notifiers.get(id)?.stop();
        notifiers.delete(id);
        return;
      }
      if (!notifiers.has(id) && targets.stored(sandbox.owner).length > 0) {
        notifiers.set(id, new SessionNotifier(this.parts, requests, sandbox));
      }
      notifiers.get(id)?.check();
    };
    const checkSessionsOf = (user: string): void => {
      for (const { id, owner } of sandboxes.list()) if (owner === user) check(id);
    };

    const subscriptions = [
      sandboxes.watch(check),
      activities.watch(check),
      outboxes.watch(check),
      targets.watch(checkSessionsOf),
      targets.followRevocations(),
    ];
    removeRecordsOfDeletedSessions(outboxes, sandboxes, log, signal);
    for (const { id } of sandboxes.list()) check(id);
    onAbort(signal, () => {
      for (const unsubscribe of subscriptions) unsubscribe();
      for (const notifier of notifiers.values()) notifier.stop();
    });
  }
}
