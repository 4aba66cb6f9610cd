// The queries that one client's terminal has been asked, so that each gets exactly one answer.
import { DEAD_LINK_MS } from "../../../../proto/limits.js";

/** Enough for a program that reads the whole palette. The agent answers any beyond. */
const MAX_OPEN = 512;
/** A living terminal that has not replied by then does not know the query. */
const FORGET_MS = 2 * DEAD_LINK_MS;
/** A terminal that was still heard this long after a query had it, and chose not to reply. */
const REPLY_MS = 2_000;

export interface Query {
  /** Where in the output it stands. */
  offset: number;
  bytes: Uint8Array;
  replyKind: string;
  /** What the program gets if the terminal passes over the query, or in place of a marker's reply. */
  standIn?: string | undefined;
  /** The agent has asked this, only to learn when the terminal has come so far. */
  isMarker?: boolean;
  /** Types the agent's own answer, as of `offset`. */
  answerInstead(): void;
}

export class OpenQueries {
  private unsent: Query[] = [];
  private sent: { query: Query; sentAt: number; isAnswered: boolean }[] = [];

  /** The first query that has yet to be sent. */
  get next(): Query | undefined {
    return this.unsent[0];
  }

  /** Whether a reply may still come. */
  get hasOpen(): boolean {
    return this.unsent.length + this.sent.length > 0;
  }

  /** False when too many are open already. */
  add(query: Query): boolean {
    const now = Date.now();
    while (this.sent[0] && now - this.sent[0].sentAt > FORGET_MS) this.sent.shift();
    return this.unsent.length + this.sent.length < MAX_OPEN && this.unsent.push(query) > 0;
  }

  markNextSent(): void {
    const query = this.unsent.shift();
    if (query) this.sent.push({ query, sentAt: Date.now(), isAnswered: false });
  }

  /** Takes a reply from the terminal, and returns what the program gets. That is "" if the agent has answered. */
  takeReply(kind: string, reply: string): string {
    const index = this.sent.findIndex(({ query }) => query.replyKind === kind);
    if (index < 0) return reply;
    // Terminals reply in order, so they have passed over any earlier query.
    const answers = this.sent.splice(0, index + 1).map(({ query, isAnswered }, at) => {
      if (isAnswered) return "";
      return at === index && !query.isMarker ? reply : (query.standIn ?? "");
    });
    return answers.join("");
  }

  /** For a viewer that leaves, or skips ahead to a snapshot. */
  answerUnsent(): void {
    for (const query of this.unsent.splice(0)) query.answerInstead();
  }

  /** For a viewer that has stalled or lost its link. Its terminal may still reply later. */
  answerAll(lastHeardAt: number): void {
    for (const entry of this.sent) {
      if (entry.isAnswered || lastHeardAt - entry.sentAt > REPLY_MS) continue;
      entry.isAnswered = true;
      entry.query.answerInstead();
    }
    this.answerUnsent();
  }

  /** For a viewer that returns with the output up to `offset`. No reply will come to a query after that. */
  forgetAfter(offset: number): void {
    this.sent = this.sent.filter(({ query }) => query.offset <= offset);
  }
}
