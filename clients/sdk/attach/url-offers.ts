// Passes the sandbox's requests to open a URL to the caller's handler, one at a time.

import { checkOpenableUrl, URL_REQUEST_LIFETIME_MS } from "#lib/urls/openable-url.js";
import type { LinkOffer } from "#proto/netclode/v1/terminal_pb.js";
import type { AttachOptions } from "./attach-options.js";

export class UrlOffers {
  private current: { asking: AbortController; expiry: ReturnType<typeof setTimeout> } | undefined;

  constructor(private readonly onOpenLink: AttachOptions["onOpenLink"]) {}

  /** Replaces any earlier offer. The sandbox is untrusted, so the URL and the time limit are checked again here. */
  receive({ id, url, expiresInMs }: LinkOffer, send: (answer: { id: number; opened: boolean }) => void): void {
    this.withdraw();
    const { onOpenLink } = this;
    if (!url || !onOpenLink) return;
    const asking = new AbortController();
    this.current = {
      asking,
      expiry: setTimeout(() => this.withdraw(), Math.min(expiresInMs, URL_REQUEST_LIFETIME_MS)),
    };
    const ask = async (): Promise<boolean> => onOpenLink(checkOpenableUrl(url), { signal: asking.signal });
    void ask()
      .catch(() => false)
      .then((wasOpened) => {
        if (!asking.signal.aborted) send({ id, opened: wasOpened === true });
      });
  }

  withdraw(): void {
    clearTimeout(this.current?.expiry);
    this.current?.asking.abort();
    this.current = undefined;
  }
}
