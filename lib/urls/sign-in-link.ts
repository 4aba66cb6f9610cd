// The link that signs a browser in. Its code is in the fragment, which browsers send to no server.

/** `session` is the one to show first. */
export function signInLink(pageUrl: string, code: string, session?: string): string {
  const fields = new URLSearchParams({ code });
  if (session) fields.set("session", session);
  return `${pageUrl.replace(/\/+$/, "")}/#${fields}`;
}

export function signInCodeOf(link: string): string | undefined {
  return new URLSearchParams(link.split("#")[1]).get("code") ?? undefined;
}
