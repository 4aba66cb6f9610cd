// The service worker, which runs without the page: it keeps the page's files, and shows notifications.
import { cachePage } from "./worker/page-cache.js";
import { handlePushes } from "./worker/pushes.js";
import type { WorkerScope } from "./worker/worker-types.js";

const worker = self as unknown as WorkerScope;
// Otherwise an older worker, which may not know pushes, would get them until every tab has been closed.
worker.addEventListener("install", () => void worker.skipWaiting());
cachePage(worker);
handlePushes(worker);
