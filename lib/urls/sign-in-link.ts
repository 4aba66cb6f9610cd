// The links that sign a browser in, or let it watch a terminal. The secret is in the fragment,
// which browsers send to no server.

/** `session` is the one to show first. */
export function signInLink(pageUrl: string, code: string, session?: string): string {
  const fields = new URLSearchParams({ code });
  if (session) fields.set("session", session);
  return `${pageUrl.replace(/\/+$/, "")}/#${fields}`;
}

export function watchLink(pageUrl: string, token: string): string {
  return `${pageUrl.replace(/\/+$/, "")}/#watch=${token}`;
}

/** `code` signs in, `watch` watches a terminal, and `grant` ends a single sign-on. */
export function secretOf(link: string, kind: "code" | "watch" | "grant"): string | undefined {
  return new URLSearchParams(link.split("#")[1]).get(kind) ?? undefined;
}
