// The URLs that programs want opened, offered one at a time to every viewer that can open them.
import { NetclodeError } from "#lib/base/errors.js";
import { Deferred, onAbort } from "#lib/base/waiting.js";
import { checkOpenableUrl, URL_REQUEST_LIFETIME_MS } from "#lib/urls/openable-url.js";

const MAX_WAITING = 8;

export interface Offer {
  id: number;
  url: string;
  expiresInMs: number;
}

/** Each call replaces the last offer. Undefined only withdraws it. */
export type Opener = (offer: Offer | undefined) => void;

interface Request {
  id: number;
  url: string;
  expiresAt: number;
  answer: Deferred<boolean>;
}

export class UrlRequests {
  /** The first is on offer. */
  private readonly waiting: Request[] = [];
  private readonly openers = new Set<Opener>();
  private lastId = 0;

  /** Resolves once a viewer has opened the URL. `onNoViewer` is called if no viewer is there to be asked yet. */
  async open(text: string, onNoViewer: () => void, signal: AbortSignal): Promise<void> {
    const url = checkOpenableUrl(text);
    if (this.waiting.length >= MAX_WAITING) throw new NetclodeError("limit", "Too many links are waiting already.");
    const answer = new Deferred<boolean>();
    this.lastId++;
    const request = { id: this.lastId, url, expiresAt: Date.now() + URL_REQUEST_LIFETIME_MS, answer };
    const expired = new NetclodeError(
      "timeout",
      `Nobody opened the link within ${URL_REQUEST_LIFETIME_MS / 1000} seconds.`,
    );
    const timer = setTimeout(() => answer.reject(expired), URL_REQUEST_LIFETIME_MS);
    const stopListening = onAbort(signal, answer.reject);
    this.waiting.push(request);
    if (this.waiting.length === 1) this.announce();
    if (this.openers.size === 0) onNoViewer();
    try {
      if (!(await answer.promise)) throw new NetclodeError("failed", "The link was not opened.");
    } finally {
      clearTimeout(timer);
      stopListening();
      const at = this.waiting.indexOf(request);
      this.waiting.splice(at, 1);
      if (at === 0) this.announce();
    }
  }

  /** Offers `opener` what is waiting, and what comes later. Returns a function that removes it. */
  addOpener(opener: Opener): () => void {
    this.openers.add(opener);
    if (this.waiting.length > 0) opener(this.offer());
    return () => this.openers.delete(opener);
  }

  /** The first answer counts. */
  answer(id: number, wasOpened: boolean): void {
    if (this.waiting[0]?.id === id) this.waiting[0].answer.resolve(wasOpened);
  }

  private announce(): void {
    for (const opener of this.openers) opener(this.offer());
  }

  private offer(): Offer | undefined {
    const [first] = this.waiting;
    return first && { id: first.id, url: first.url, expiresInMs: Math.max(0, first.expiresAt - Date.now()) };
  }
}
