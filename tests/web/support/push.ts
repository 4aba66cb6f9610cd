// Web Push in a Chromium that has no push service. The permission, the service worker and its notifications are real.
import type { Page } from "playwright-core";
import { expect } from "vitest";

/**
 * Stands in for PushManager. Each `subscribe` hands out the next of `subscriptions`. As Safari does, it refuses a first
 * call that comes after the tap's handler has returned.
 */
export function standInForPushManager(page: Page, subscriptions: object[]) {
  return page.context().addInitScript((subscriptions) => {
    const current = () => {
      const stored = JSON.parse(localStorage.getItem("subscription"));
      if (!stored) return null;
      return {
        endpoint: stored.json.endpoint,
        options: { applicationServerKey: Uint8Array.from(stored.key).buffer },
        toJSON: () => stored.json,
        unsubscribe: async () => localStorage.removeItem("subscription"),
      };
    };
    PushManager.prototype.getSubscription = async () => current();
    PushManager.prototype.subscribe = async ({ applicationServerKey, userVisibleOnly }) => {
      const count = Number(localStorage.getItem("subscribed"));
      if (!userVisibleOnly || (count === 0 && window.event?.type !== "click")) throw new Error("Not in a tap.");
      if (current()) return current();
      localStorage.setItem("subscribed", `${count + 1}`);
      localStorage.setItem(
        "subscription",
        JSON.stringify({ json: subscriptions[count], key: [...applicationServerKey] }),
      );
      return current();
    };
  }, subscriptions);
}

/** The page's service worker, as a push service and the system's notification centre would reach it. */
export async function serviceWorkerOf(page: Page) {
  const devtools = await page.context().newCDPSession(page);
  let registrationId: string;
  devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
    registrationId ??= registrations[0]?.registrationId;
  });
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  await devtools.send("ServiceWorker.enable");
  await expect.poll(() => registrationId).toBeDefined();
  const { origin } = new URL(page.url());
  const [worker] = page.context().serviceWorkers();
  await worker.evaluate(() => {
    const show = registration.showNotification.bind(registration);
    globalThis.shownCount = 0;
    registration.showNotification = (...given) => show(...given).then(() => globalThis.shownCount++);
  });
  const shownCount = () => worker.evaluate(() => globalThis.shownCount);
  return {
    worker,
    /** Resolves once the push has been shown. */
    async deliver(data: string) {
      const before = await shownCount();
      await devtools.send("ServiceWorker.deliverPushMessage", { origin, registrationId, data });
      await expect.poll(shownCount).toBe(before + 1);
    },
    shown: () =>
      worker.evaluate(async () =>
        (await registration.getNotifications()).map(({ title, body, tag }) => ({ title, body, tag })),
      ),
    /**
     * Nothing can make Chromium send these events, so they are made up. A made-up tap may not focus or open a window,
     * so this returns what the worker asked for instead.
     */
    dispatch: (type: "notificationclick" | "pushsubscriptionchange", tag?: string) =>
      worker.evaluate(
        async ([type, tag]) => {
          const asked = [];
          WindowClient.prototype.focus = async () => asked.push("focus");
          clients.openWindow = async (url) => asked.push(url);
          const [notification] = await registration.getNotifications({ tag });
          const work = [];
          dispatchEvent(Object.assign(new Event(type), { notification, waitUntil: (promise) => work.push(promise) }));
          await Promise.all(work);
          return asked;
        },
        [type, tag],
      ),
  };
}
