// Keeps the start and the end of a command's output, which is where its errors usually are.
import { RangeKeeper, TailKeeper } from "./excerpts.js";
import { textOf } from "./text.js";

export class CommandOutput {
  totalBytes = 0;
  private readonly head: RangeKeeper;
  private readonly tail: TailKeeper;

  constructor(private readonly maxBytes: number) {
    this.head = new RangeKeeper(0, maxBytes);
    this.tail = new TailKeeper(Math.floor(maxBytes / 2));
  }

  add(data: Uint8Array): void {
    this.totalBytes += data.length;
    this.head.add(data);
    this.tail.add(data);
  }

  /** If it is cut, a line in the middle of the text says how much is missing there. */
  read(): { text: string; isCut: boolean; isBinary: boolean } {
    const head = this.head.excerpt();
    if (!head.hasMore) return { ...textOf(head), isCut: false };
    const start = textOf({ ...head, bytes: head.bytes.subarray(0, Math.floor(this.maxBytes / 2)) });
    const end = textOf(this.tail.excerpt());
    return {
      text: `${start.text}\n[netclode: ${end.offset - start.end} bytes are left out here]\n${end.text}`,
      isCut: true,
      isBinary: start.isBinary || end.isBinary,
    };
  }
}
