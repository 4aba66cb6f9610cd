// Takes Git URLs apart: the branch after a #, the credentials, and the name.

/**
 * The user and password, up to the last @ before the path. People paste passwords that hold a /, so a / starts the path
 * only if what comes before it can be a host: a name, with or without a port.
 */
const LOGIN = String.raw`[^/]*|[^/:@[]*:(?!\d+/)[^@]*(?:@[^/]*)?`;
/** The scheme, the login and the host. */
const WITH_USER = new RegExp(`([a-z][a-z0-9+.-]*://)(${LOGIN})@([^/]*)`, "i");
/** The URL, and the branch. */
const WITH_BRANCH = new RegExp(`^((?:\\w+://(?:${LOGIN})@)?[^#]*)#?(.*)$`, "s");

/** A branch's name may hold a # of its own, so the first one counts. `branch` is "" if there is none. */
export function splitBranch(text: string): { url: string; branch: string } {
  const [, url = "", branch = ""] = WITH_BRANCH.exec(text.trim()) ?? [];
  return { url, branch };
}

/** Over HTTP, a user's name alone is often a token, and so is a query. Over ssh the name is needed, and no secret. */
export function withoutCredentials(url: string): string {
  const isHttp = /\b(https?|ftps?):\/\//i.test(url);
  const cleaned = url.replace(WITH_USER, (_all, scheme: string, user: string, host: string) =>
    isHttp ? scheme + host : `${scheme}${user.split(":")[0]}@${host}`,
  );
  return isHttp ? cleaned.replace(/\?.*/s, "") : cleaned;
}

export interface HttpCredentials {
  /** The URL without them. */
  url: string;
  /** Its scheme and host. */
  origin: string;
  /** A line for the file of `git credential-store`. */
  storeLine: string;
}

/** Undefined unless this is an HTTP URL with a user or a token in it. */
export function splitCredentials(url: string): HttpCredentials | undefined {
  const [prefix, scheme = "", user = "", host = ""] = WITH_USER.exec(url) ?? [];
  if (!prefix || !url.startsWith(prefix) || !/^https?:/i.test(scheme)) return undefined;
  const login = (user.includes(":") ? user : `${user}:`).replace(/[@/?#]/g, encodeURIComponent);
  const origin = scheme.toLowerCase() + host;
  return { url: origin + url.slice(prefix.length), origin, storeLine: `${scheme.toLowerCase()}${login}@${host}\n` };
}

/** The last part of the URL's path, as git itself would name the folder. */
export function repoName(url: string): string {
  const path = withoutCredentials(splitBranch(url).url)
    .replace(/^\w+:\/\/[^/]*/, "")
    .replace(/\?.*/, "")
    .replace(/(\/?\.git)?\/*$/, "");
  return (path.split(/[/:]/).at(-1) ?? "")
    .replace(/[^\p{L}\p{N}._+-]/gu, "-")
    .replace(/^\.*$/, "repo")
    .slice(0, 100);
}

/** The host and the path, which the HTTP and the ssh URL of one repository have in common. */
export function repoAddress(url: string): string {
  return withoutCredentials(url)
    .toLowerCase()
    .replace(/^\w+:\/\//, "")
    .replace(/^[^/]*@/, "")
    .replace(/^([^/:]+):(\d+\/)?\/?/, "$1/")
    .replace(/(\/?\.git)?\/*$/, "");
}
