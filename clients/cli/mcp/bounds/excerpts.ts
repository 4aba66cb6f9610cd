// Keeps a bounded part of a stream of any length: a range of it, or its end.

/** Some consecutive bytes of a stream. */
export interface Excerpt {
  bytes: Buffer;
  /** Where they start in the stream. */
  offset: number;
  /** Whether the stream goes on after them. */
  hasMore: boolean;
}

/** Keeps up to `maxBytes` from `offset`. */
export class RangeKeeper {
  private readonly kept: Buffer;
  private length = 0;
  /** How far the stream has come. */
  private position = 0;

  constructor(
    private offset: number,
    maxBytes: number,
  ) {
    this.kept = Buffer.alloc(maxBytes);
  }

  get hasMore(): boolean {
    return this.position > this.offset + this.length;
  }

  add(data: Uint8Array): void {
    if (!this.hasMore) {
      const start = Math.max(0, this.offset - this.position);
      const wanted = data.subarray(start, start + this.kept.length - this.length);
      this.kept.set(wanted, this.length);
      this.length += wanted.length;
    }
    this.position += data.length;
  }

  /** For bytes that the stream has lost. The range ends before them, or else starts after them. */
  skip(bytes: number): void {
    this.position += bytes;
    if (this.length === 0) this.offset = Math.max(this.offset, this.position);
  }

  excerpt(): Excerpt {
    const offset = Math.min(this.offset, this.position);
    return { bytes: this.kept.subarray(0, this.length), offset, hasMore: this.hasMore };
  }
}

/** Keeps the last `maxBytes`. */
export class TailKeeper {
  private readonly kept: Buffer;
  private length = 0;
  private position = 0;

  constructor(maxBytes: number) {
    this.kept = Buffer.alloc(maxBytes);
  }

  add(data: Uint8Array): void {
    const wanted = data.subarray(-this.kept.length);
    const staying = Math.min(this.length, this.kept.length - wanted.length);
    this.kept.copyWithin(0, this.length - staying, this.length);
    this.kept.set(wanted, staying);
    this.length = staying + wanted.length;
    this.position += data.length;
  }

  /** For bytes that the stream has lost. Only what follows them is kept. */
  skip(bytes: number): void {
    this.position += bytes;
    this.length = 0;
  }

  excerpt(): Excerpt {
    return { bytes: this.kept.subarray(0, this.length), offset: this.position - this.length, hasMore: false };
  }
}

/** Reads no further than it must to know whether there is more. */
export async function readRange(parts: AsyncIterable<Uint8Array>, offset: number, maxBytes: number): Promise<Excerpt> {
  const range = new RangeKeeper(offset, maxBytes);
  for await (const part of parts) {
    range.add(part);
    if (range.hasMore) break;
  }
  return range.excerpt();
}
