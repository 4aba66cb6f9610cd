// What a signed-in page does about notifications, whichever screen it shows.
import { effect } from "@preact/signals";
import { routeToActivity, sessionsNeeding } from "../activity/attention.js";
import type { SignedInContext } from "../context.js";
import { errorText } from "../ui/error-text.js";
import { closeNotifications } from "./browser-push.js";
import type { Place, WorkerMessage } from "./worker-message.js";

/** How long a tap on a notification waits for the server to say where in the session it belongs. */
const LOOK_UP_MS = 3_000;

/** Returns a function that stops this. */
export function followPush(app: SignedInContext): () => void {
  const keepInStep = (): void => {
    app.push.keepInStep().catch((error: unknown) => {
      app.toasts.fail(`Notifications may not reach this browser. ${errorText(error)}`);
    });
  };
  const onMessage = ({ data }: MessageEvent<WorkerMessage>): void => {
    if (data.kind === "open") void open(app, data.place);
    else if (data.kind === "subscription-changed") keepInStep();
  };
  navigator.serviceWorker?.addEventListener("message", onMessage);
  const stopChecking = effect(() => {
    if (app.isVisible.value) keepInStep();
  });
  // A notification goes away once its session has been seen to, on this device or another.
  const stopTidying = effect(() => {
    const all = app.sessions.all.value;
    if (!all) return;
    const needyIds = sessionsNeeding(app.user, all).map(({ id }) => id);
    closeNotifications((sessionId) => sessionId !== null && !needyIds.includes(sessionId)).catch(() => {});
  });
  return () => {
    navigator.serviceWorker?.removeEventListener("message", onMessage);
    stopChecking();
    stopTidying();
  };
}

async function open({ client, router, questions }: SignedInContext, { sessionId, terminal }: Place): Promise<void> {
  if (!sessionId) return;
  // A question about one session must not stay open over another.
  questions.dismiss();
  if (terminal) {
    router.jump({ session: sessionId, terminal });
    return;
  }
  // It may be about a job. The page's own list cannot tell, since it may have been hidden for hours.
  const signal = AbortSignal.timeout(LOOK_UP_MS);
  router.jump(await client.sessions.get(sessionId, { signal }).then(routeToActivity, () => ({ session: sessionId })));
}
