// The queries that one client's terminal has been asked, so that each gets exactly one answer.
import { DEAD_CONNECTION_MS } from "#proto/limits.js";

/** Enough for a program that reads the whole palette. The agent answers any beyond. */
const MAX_PENDING = 512;
/** A connected terminal that has not replied after this long does not know the query. */
const FORGET_MS = 2 * DEAD_CONNECTION_MS;
/** If a client was still heard from this long after a query, its terminal got the query and chose not to reply. */
const REPLY_MS = 2_000;

export interface Query {
  /** The place in the output at which the program asked. */
  offset: number;
  bytes: Uint8Array;
  replyKind: string;
  /** What the program gets if the terminal ignores the query, or in place of the reply to a marker. */
  fallback?: string | undefined;
  /** A marker is a query that the agent adds, only to learn when the terminal has dealt with everything before it. */
  isMarker?: boolean;
  /** Gives the program the agent's own answer, as it was at `offset`. */
  answerInstead(): void;
}

export class PendingQueries {
  private unsent: Query[] = [];
  private sent: { query: Query; sentAt: number; isAnswered: boolean }[] = [];

  /** The first query that has yet to be sent. */
  get next(): Query | undefined {
    return this.unsent[0];
  }

  /** Whether a reply may still come. */
  get hasPending(): boolean {
    return this.unsent.length + this.sent.length > 0;
  }

  /** Returns false, and adds nothing, when too many queries are pending already. */
  add(query: Query): boolean {
    const now = Date.now();
    while (this.sent[0] && now - this.sent[0].sentAt > FORGET_MS) this.sent.shift();
    if (this.unsent.length + this.sent.length >= MAX_PENDING) return false;
    this.unsent.push(query);
    return true;
  }

  markNextSent(): void {
    const query = this.unsent.shift();
    if (query) this.sent.push({ query, sentAt: Date.now(), isAnswered: false });
  }

  /** Takes a reply from the terminal, and returns what the program gets. That is "" if the agent has answered. */
  takeReply(kind: string, reply: string): string {
    const index = this.sent.findIndex(({ query }) => query.replyKind === kind);
    if (index < 0) return reply;
    // Terminals reply in order, so this one has ignored every earlier query that is still pending.
    const answers = this.sent.splice(0, index + 1).map(({ query, isAnswered }, at) => {
      if (isAnswered) return "";
      return at === index && !query.isMarker ? reply : (query.fallback ?? "");
    });
    return answers.join("");
  }

  /** The agent answers the unsent queries. This is for a viewer that leaves, or skips ahead to a snapshot. */
  answerUnsent(): void {
    for (const query of this.unsent.splice(0)) query.answerInstead();
  }

  /**
   * The agent answers every query, except those that the terminal has chosen to ignore. This is for a viewer that has
   * stalled or lost its connection. Its terminal may still reply later, so the sent queries stay listed.
   */
  answerAll(lastHeardAt: number): void {
    for (const entry of this.sent) {
      if (entry.isAnswered || lastHeardAt - entry.sentAt > REPLY_MS) continue;
      entry.isAnswered = true;
      entry.query.answerInstead();
    }
    this.answerUnsent();
  }

  /** Forgets the queries after `offset`. A viewer that returns with the output up to there never got them. */
  forgetAfter(offset: number): void {
    this.sent = this.sent.filter(({ query }) => query.offset <= offset);
  }
}
