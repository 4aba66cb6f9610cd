// The route: which screen, terminal, file, job and snapshot are shown. It is kept in the URL's fragment, which no
// server sees or logs.
import { batch, signal } from "@preact/signals";
import { secretOf } from "#lib/urls/sign-in-link.js";

const FIELDS = [
  "session",
  "terminal",
  "files",
  "file",
  "jobs",
  "job",
  "snapshots",
  "snapshot",
  "changes",
  "since",
] as const;

/**
 * `files` is set while the explorer is open, and `file` while it shows one. `jobs` and `job` are the same, and so are
 * `snapshots` and `snapshot`. `snapshots` holds a session's id, since they can be opened from the list too.
 * So does `changes`, for which `since` says what the files are compared with.
 */
export type Route = Partial<Record<(typeof FIELDS)[number], string | undefined>>;

export class Router {
  readonly route = signal(routeOf(location.hash));
  /**
   * The last route that a link or a notification asked for. Its terminal is to be shown, whereas the terminal in a
   * route that Back returns to is merely out of date.
   */
  readonly requested = signal<Route | undefined>(undefined);

  /** Set while the address is a link that watches a terminal. It stays there, so that a reload goes on watching. */
  readonly watchToken = signal(secretOf(location.hash, "watch"));

  constructor() {
    markEntry();
    window.addEventListener("popstate", () => {
      const route = routeOf(location.hash);
      batch(() => {
        this.watchToken.value = secretOf(location.hash, "watch");
        this.route.value = route;
        if (markEntry()) this.requested.value = route;
      });
    });
  }

  /** Goes to `route` from anywhere, such as from another session. */
  jump(route: Route): void {
    const isOutwards = depthOf(route) < depthOf(this.route.value);
    const isSideways = depthOf(route) > 1 && route.session !== this.route.value.session;
    batch(() => {
      this.requested.value = route;
      // In both cases the entries before this one lead somewhere else, so `go` must not step back through them.
      if (isOutwards || isSideways) {
        if (this.route.value.session) history.replaceState({ pushed: 0 }, "", hrefOf(route));
        else history.pushState({ pushed: 0 }, "", hrefOf(route));
        this.route.value = route;
      } else {
        this.go(route);
      }
    });
  }

  /**
   * Each step inwards (to a session, its explorer, a file) adds one entry to the history, and a step outwards goes back
   * through it. So the browser's Back and the page's own buttons do the same.
   */
  go(route: Route): void {
    const steps = depthOf(route) - depthOf(this.route.value);
    // How many of the entries before this one are each exactly one step further out.
    const pushed = Number(history.state?.pushed) || 0;
    if (steps < 0 && pushed >= -steps) {
      history.go(steps);
      return;
    }
    if (steps > 0) history.pushState({ pushed: steps === 1 ? pushed + 1 : 0 }, "", hrefOf(route));
    else history.replaceState({ pushed: steps === 0 ? pushed : 0 }, "", hrefOf(route));
    this.route.value = route;
  }

  change(fields: Route): void {
    this.go({ ...this.route.value, ...fields });
  }

  /** Takes a sign-in code or a grant out of the address, so that no bookmark or shared link holds it. */
  takeSecret(kind: "code" | "grant"): string | undefined {
    const secret = secretOf(location.hash, kind);
    if (secret !== undefined) history.replaceState(history.state, "", hrefOf(routeOf(location.hash)));
    return secret;
  }
}

export function hrefOf(route: Route): string {
  const fields = new URLSearchParams();
  for (const name of FIELDS) {
    const value = route[name];
    if (value !== undefined) fields.set(name, value);
  }
  const fragment = fields.toString();
  return fragment ? `#${fragment}` : location.pathname;
}

/** Marks the history's present entry as seen. Returns true if it is new, which means that a link has just made it. */
function markEntry(): boolean {
  if (history.state !== null) return false;
  history.replaceState({ pushed: 0 }, "");
  return true;
}

function routeOf(hash: string): Route {
  const fields = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(FIELDS.map((name) => [name, fields.get(name) || undefined]));
}

function depthOf({ session, files, file, jobs, job, snapshots, snapshot, changes }: Route): number {
  return [session, files, file, jobs, job, snapshots, snapshot, changes].filter(Boolean).length;
}
