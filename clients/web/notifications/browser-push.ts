// This browser's Web Push subscription, and the copy of it that the server has.
import type { Client } from "#clients/sdk/index.js";
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import type { SignIn } from "../sign-in/account.js";
import { readStored, writeStored } from "../storage.js";

const DENIED = "Notifications are blocked for this site. Allow them in the browser's or the system's settings.";

/** What was last given to the server. It is stored for as long as notifications are on. */
interface Subscribed {
  user: string;
  tokenId: string;
  endpoint: string;
  targetId: string;
}

/** What subscribing needs. It is fetched ahead, because Safari lets a page subscribe only at once after a tap. */
export interface PushSetUp {
  manager: PushManager;
  key: Uint8Array<ArrayBuffer>;
}

/** Says why this browser cannot get notifications, or returns undefined if it can. */
export function pushObstacle(): string | undefined {
  if (!isSecureContext) return "A browser takes notifications only from a page that is served over HTTPS.";
  if (!("PushManager" in window && "Notification" in window && navigator.serviceWorker)) {
    // Only iOS has this property, and there it is false in a browser's tab.
    const isIosTab = (navigator as { standalone?: boolean }).standalone === false;
    return isIosTab
      ? "On an iPhone or iPad, only the installed app gets notifications. Choose Add to Home Screen in the share menu."
      : "This browser has no Web Push, at least in this window.";
  }
  return Notification.permission === "denied" ? DENIED : undefined;
}

/** Ends the browser's subscription, and removes the notifications that are showing. It needs no token. */
export async function unsubscribeBrowser(): Promise<void> {
  writeStored("push", undefined);
  await closeNotifications(() => true);
  await (await currentSubscription())?.unsubscribe();
}

/** `sessionId` is null for a notification that is about no session. */
export async function closeNotifications(shouldClose: (sessionId: string | null) => boolean): Promise<void> {
  const registration = await navigator.serviceWorker?.getRegistration();
  for (const notification of (await registration?.getNotifications?.()) ?? []) {
    if (shouldClose(notification.data?.sessionId ?? null)) notification.close();
  }
}

export class BrowserPush {
  constructor(
    private readonly client: Client,
    private readonly signIn: SignIn,
  ) {}

  async prepare(signal?: AbortSignal): Promise<PushSetUp> {
    const key = await this.client.notifications.pushKey({ signal });
    // Registering again does no harm, and it fails with the reason where `ready` would wait for ever.
    await navigator.serviceWorker.register("service-worker.js");
    const { pushManager: manager } = await navigator.serviceWorker.ready;
    // A browser refuses a new key while it has a subscription with another, as after the server's data was replaced.
    const existing = await manager.getSubscription();
    const existingKey = existing?.options.applicationServerKey;
    if (existingKey && new Uint8Array(existingKey).join() !== key.join()) await existing.unsubscribe();
    return { manager, key };
  }

  /** Call it straight from a tap's handler. The browser then asks for the user's permission. */
  async turnOn({ manager, key }: PushSetUp): Promise<void> {
    const subscription = await manager.subscribe({ userVisibleOnly: true, applicationServerKey: key }).catch(explain);
    const { id: targetId } = await this.client.notifications.subscribe(subscription.toJSON());
    const { user, tokenId } = this.signIn;
    writeStored("push", { user, tokenId, endpoint: subscription.endpoint, targetId } satisfies Subscribed);
  }

  /** The browser goes first, so that nothing more arrives even if the server cannot be told. */
  async turnOff(targetId: string): Promise<void> {
    await unsubscribeBrowser();
    await this.client.notifications.remove(targetId).catch((error: unknown) => {
      if (!hasReason(error, "not-found")) throw error;
    });
  }

  /**
   * Tells the server if the browser has replaced or lost its subscription, or has signed in anew. While nothing has
   * changed it makes no call, so a browser that was removed from another device stays removed.
   */
  async keepInStep(): Promise<void> {
    const stored = readStored("push") as Subscribed | null;
    if (!stored) return;
    if (stored.user !== this.signIn.user) {
      await unsubscribeBrowser();
      return;
    }
    const subscription = await currentSubscription();
    if (subscription?.endpoint === stored.endpoint && stored.tokenId === this.signIn.tokenId) return;
    // A browser also drops its subscription when the user takes the permission back.
    if (subscription || window.Notification?.permission === "granted") await this.turnOn(await this.prepare());
    else await this.turnOff(stored.targetId);
  }
}

export async function currentSubscription(): Promise<PushSubscription | undefined> {
  const registration = await navigator.serviceWorker?.getRegistration();
  return (await registration?.pushManager?.getSubscription()) ?? undefined;
}

function explain(error: unknown): never {
  if (Notification.permission === "denied") throw new NetclodeError("failed", DENIED);
  if (Notification.permission === "default")
    throw new NetclodeError("failed", "The browser was not given the permission. Try again, and choose Allow.");
  throw new NetclodeError("failed", `The browser could not subscribe at its push service: ${messageOf(error)}`);
}
