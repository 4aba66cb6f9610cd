// Webhooks and Web Push subscriptions, through which a user is told that a session needs them.
import type { WebhookFormat } from "#lib/activity/notification.js";
import { NetclodeError } from "#lib/base/errors.js";
import { NotificationService, type NotificationTarget as TargetMessage } from "#proto/netclode/v1/notification_pb.js";
import { isoTime } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

export type { WebhookFormat };

const { method } = NotificationService;

/** A webhook, or a browser that has subscribed. */
export interface NotificationTarget {
  id: string;
  /** "push" for a browser. */
  format: WebhookFormat | "push";
  /** Enough of the URL to recognise it. The rest is often a secret, and cannot be read again. */
  url: string;
  createdAt: string;
  /** For a browser, the id of the token that subscribed. Otherwise null. */
  tokenId: string | null;
  /** Null unless the latest delivery failed. */
  lastFailure: { at: string; message: string } | null;
}

/** A target after a test. If it did not take the test, `lastFailure` says why. */
export interface NotificationTest extends NotificationTarget {
  delivered: boolean;
}

/** What a browser's `PushSubscription.toJSON()` returns. */
export interface BrowserSubscription {
  endpoint?: string | undefined;
  /** Holds `p256dh` and `auth`. */
  keys?: Record<string, string> | undefined;
}

export interface AddWebhookOptions extends CallOptions {
  /** Default: "json", which posts `{session, terminal, state, message, url}`. */
  format?: WebhookFormat | undefined;
}

export interface TestNotificationsOptions extends CallOptions {
  /** The one target to test. Default: all of them. */
  id?: string | undefined;
}

/** Manages where you are told that one of your sessions is blocked, done or in error while nobody is looking. */
export class Notifications {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Adds a webhook. Adding a URL again keeps its target, and sets its format. */
  async add(url: string, options: AddWebhookOptions = {}): Promise<NotificationTarget> {
    await this.rpc.require("notifications", options);
    const { target } = await this.rpc.callRetrying(method.addWebhook, { url, format: options.format }, options);
    return toTarget(target);
  }

  /** Returns the `applicationServerKey` for a browser's `pushManager.subscribe`. It never changes. */
  async pushKey(options?: CallOptions): Promise<Uint8Array<ArrayBuffer>> {
    await this.rpc.require("notifications", options);
    const { publicKey } = await this.rpc.callRetrying(method.getPushKey, {}, options);
    return new Uint8Array(publicKey);
  }

  /**
   * Adds a browser's Web Push subscription, which lasts as long as this client's token. It replaces any other of the
   * same browser token. Adding it again changes nothing, and gives the same target.
   */
  async subscribe({ endpoint, keys }: BrowserSubscription, options?: CallOptions): Promise<NotificationTarget> {
    await this.rpc.require("notifications", options);
    const request = { endpoint, p256dh: keys?.p256dh, auth: keys?.auth };
    const { target } = await this.rpc.callRetrying(method.addPushSubscription, request, options);
    return toTarget(target);
  }

  /** Returns your webhooks and subscriptions, oldest first. */
  async list(options?: CallOptions): Promise<NotificationTarget[]> {
    await this.rpc.require("notifications", options);
    const { targets } = await this.rpc.callRetrying(method.listNotificationTargets, {}, options);
    return targets.map(toTarget);
  }

  /** Sends a test at once, with no retry. The promise also resolves if a target fails, so check `delivered`. */
  async test(options: TestNotificationsOptions = {}): Promise<NotificationTest[]> {
    await this.rpc.require("notifications", options);
    const { targets } = await this.rpc.call(method.testNotificationTargets, { id: options.id }, options);
    return targets.map((target) => ({ ...toTarget(target), delivered: !target.lastFailure }));
  }

  /** Removes a webhook or a subscription. It fails with "not-found" if you have none with this id. */
  async remove(id: string, options?: CallOptions): Promise<void> {
    await this.rpc.require("notifications", options);
    await this.rpc.call(method.removeNotificationTarget, { id }, options);
  }
}

function toTarget(message: TargetMessage | undefined): NotificationTarget {
  if (!message) throw new NetclodeError("internal", "The control plane's answer holds no target.");
  const { id, format, url, createdAt, tokenId, lastFailure } = message;
  return {
    id,
    format: format as NotificationTarget["format"],
    url,
    createdAt: isoTime(createdAt) ?? "",
    tokenId: tokenId || null,
    lastFailure: lastFailure ? { at: isoTime(lastFailure.at) ?? "", message: lastFailure.message } : null,
  };
}
