// NotificationService: turns requests into calls on the caller's own targets, and targets into messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { NetclodeError } from "#lib/base/errors.js";
import type { Router } from "#lib/rpc/node/router.js";
import { NotificationService, type NotificationTargetSchema } from "#proto/netclode/v1/notification_pb.js";
import type { Notifier } from "../notifications/notifier.js";
import type { Target } from "../notifications/target-record.js";
import { shownUrl } from "../notifications/target-url.js";
import type { Call } from "./call-guard.js";

/** If `opened` is an error, every call fails with it. */
export function addNotificationService(router: Router<Call>, opened: Notifier | NetclodeError): void {
  const { method } = NotificationService;
  const notifier = (): Notifier => {
    if (opened instanceof NetclodeError) throw opened;
    return opened;
  };
  router.unary(method.addWebhook, async ({ url, format }, { principal }) => ({
    target: toMessage(await notifier().targets.addWebhook(principal.user, url, format)),
  }));
  router.unary(method.getPushKey, async () => ({ publicKey: notifier().vapid().publicKey }));
  router.unary(method.addPushSubscription, async ({ endpoint, p256dh, auth }, { principal }) => ({
    target: toMessage(await notifier().targets.addSubscription(principal.token, endpoint, { p256dh, auth })),
  }));
  router.unary(method.listNotificationTargets, async (_request, { principal }) => ({
    targets: (await notifier().targets.list(principal.user)).map(toMessage),
  }));
  router.unary(method.testNotificationTargets, async ({ id }, { principal, signal }) => ({
    targets: (await notifier().test(principal.user, id, signal)).map(toMessage),
  }));
  router.unary(method.removeNotificationTarget, async ({ id }, { principal }) => {
    const { targets } = notifier();
    const target = await targets.find(principal.user, id);
    await targets.remove(principal.user, target.id);
    return {};
  });
}

function toMessage(target: Target): MessageInitShape<typeof NotificationTargetSchema> {
  const { id, format, createdAt, lastFailure } = target;
  return {
    id,
    format,
    url: shownUrl(target),
    createdAt: timestampFromMs(createdAt),
    tokenId: target.format === "push" ? target.tokenId : "",
    lastFailure: lastFailure && { at: timestampFromMs(lastFailure.at), message: lastFailure.message },
  };
}
