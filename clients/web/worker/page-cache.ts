// Caches the page's own files, so that the installed app opens without a network and can say that it is offline.
// The network always comes first, and no call to the API is ever cached.
import type { FetchEvent, WorkerScope } from "./worker-types.js";

const CACHE = "netclode-page";
const FILES = ["./", "main.js", "main.css", "icon.svg"];
/** When the network has stalled for this long, the cached copy is better than a blank screen. */
const NETWORK_TIMEOUT_MS = 4_000;

export function cachePage(worker: WorkerScope): void {
  worker.addEventListener("install", (event) => {
    event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES)));
  });
  worker.addEventListener("fetch", (event) => {
    const [url = ""] = event.request.url.split("#");
    const isCached = FILES.some((file) => new URL(file, location.href).href === url);
    if (event.request.method === "GET" && isCached) event.respondWith(freshOrCached(event, url));
  });
}

async function freshOrCached(event: FetchEvent, url: string): Promise<Response> {
  const cache = await caches.open(CACHE);
  const cached = await cache.match(url);
  const fresh = fetch(event.request).then((response) => {
    if (response.ok) event.waitUntil(cache.put(url, response.clone()));
    // A proxy answers 502 while the control plane restarts.
    return response.status >= 500 && cached ? cached : response;
  });
  if (!cached) return fresh;
  const answer = fresh.catch(() => cached);
  event.waitUntil(answer);
  return Promise.race([answer, new Promise<Response>((resolve) => setTimeout(resolve, NETWORK_TIMEOUT_MS, cached))]);
}
