// The route: which screen, terminal and file are shown. It is kept in the URL's fragment, which no server sees or logs.
import { signal } from "@preact/signals";
import { signInCodeOf } from "#lib/urls/sign-in-link.js";

const FIELDS = ["session", "terminal", "files", "file"] as const;

/** `files` is set while the explorer is open, and `file` while it shows one. */
export type Route = Partial<Record<(typeof FIELDS)[number], string | undefined>>;

export class Router {
  readonly route = signal(parse(location.hash));

  constructor() {
    window.addEventListener("popstate", () => {
      this.route.value = parse(location.hash);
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

  /** Takes a sign-in code out of the address, so that no bookmark or shared link holds it. */
  takeSignInCode(): string | undefined {
    const code = signInCodeOf(location.hash);
    if (code !== undefined) history.replaceState(history.state, "", hrefOf(parse(location.hash)));
    return code;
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

function parse(hash: string): Route {
  const fields = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(FIELDS.map((name) => [name, fields.get(name) || undefined]));
}

function depthOf({ session, files, file }: Route): number {
  return [session, files, file].filter(Boolean).length;
}
