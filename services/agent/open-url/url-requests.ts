// The links that programs want opened, offered one at a time to every viewer that can open them.
import { NetclodeError } from "../../../lib/base/errors.js";
import { Deferred, onAbort } from "../../../lib/base/waiting.js";
import { checkedLink, LINK_LIFETIME_MS } from "../../../lib/urls/openable-url.js";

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

export class LinkRequests {
  /** The first is on offer. */
  private readonly waiting: Request[] = [];
  private readonly openers = new Set<Opener>();
  private lastId = 0;

  /** Resolves once a viewer has opened the link. `onUnheard` is called if no viewer is there to be asked yet. */
  async open(text: string, onUnheard: () => void, signal: AbortSignal): Promise<void> {
    const url = checkedLink(text);
    if (this.waiting.length >= MAX_WAITING) throw new NetclodeError("limit", "Too many links are waiting already.");
    const answer = new Deferred<boolean>();
    const request = { id: ++this.lastId, url, expiresAt: Date.now() + LINK_LIFETIME_MS, answer };
    const expired = new NetclodeError("timeout", `Nobody opened the link within ${LINK_LIFETIME_MS / 1000} seconds.`);
    const timer = setTimeout(() => answer.reject(expired), LINK_LIFETIME_MS);
    const stopListening = onAbort(signal, answer.reject);
    if (this.waiting.push(request) === 1) this.announce();
    if (this.openers.size === 0) onUnheard();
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

  /** Offers `opener` what is waiting, and what comes later. The result removes it. */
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
