// Builds a long text from its end to its start, as UTF-8.
import { KIB } from "#proto/limits.js";

/**
 * A string that was built by adding to it keeps each of its pieces as an object. Encoding it in parts of this length
 * lets those die young, and leaves no long step for the end.
 */
const PART_LENGTH = 16 * KIB;

export class BackwardText {
  /** In UTF-16 units. */
  length = 0;
  private readonly lastFirst: Buffer[] = [];
  private start = "";

  prepend(text: string): void {
    this.length += text.length;
    this.start = text + this.start;
    if (this.start.length < PART_LENGTH) return;
    this.lastFirst.push(Buffer.from(this.start));
    this.start = "";
  }

  /** The whole text, in order. */
  parts(): Buffer[] {
    return [Buffer.from(this.start), ...this.lastFirst.toReversed()];
  }
}
