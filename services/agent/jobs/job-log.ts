// A job's output on disk: the latest of it, up to a bound.
//
// An offset counts every byte that the job has written, whether or not the log still has it. The log is a row of
// files named ID.OFFSET.log. What is missing before, between or after them was dropped: to keep the bound, or because
// it could not be written.
import { lstatSync, readdirSync } from "node:fs";
import { type FileHandle, mkdir, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "#lib/base/errors.js";
import { fileError } from "#lib/host/file-error.js";
import { BULK_FRAME_BYTES, MIB } from "#proto/limits.js";
import type { OutputSink } from "../exec/command-output.js";

const MAX_LOG_BYTES = 16 * MIB;
const SEGMENT_BYTES = MIB;
/** A disk that is full on and off leaves many short files. */
const MAX_SEGMENTS = 64;
/** With more than this waiting for the disk, the job is held back. */
const MAX_QUEUED_BYTES = MIB;
const NEWLINE = 0x0a;

interface Segment {
  start: number;
  size: number;
}

export interface LogPart {
  /** How much is missing between the offset that was asked for and `data`. */
  droppedBytes: number;
  data: Buffer;
  nextOffset: number;
}

export class JobLog implements OutputSink {
  /** The offset after the last byte that has been written or dropped. */
  end = 0;
  /** Oldest first. */
  private readonly segments: Segment[] = [];
  /** The last segment's file, while it is being added to. */
  private file: FileHandle | undefined;
  private queue: Uint8Array[] = [];
  private queuedBytes = 0;
  private writing: Promise<void> | undefined;

  /** `onGrowth` is called whenever `end` has moved. */
  constructor(
    private readonly folder: string,
    private readonly jobId: string,
    private readonly onGrowth: () => void,
  ) {}

  get droppedBytes(): number {
    return this.end - this.keptBytes;
  }

  private get keptBytes(): number {
    return this.segments.reduce((sum, { size }) => sum + size, 0);
  }

  /** Takes over the files that an earlier agent left. `knownEnd` is the end as its record had it. */
  load(knownEnd: number): void {
    for (const name of readdirSync(this.folder)) {
      const [, id, start] = /^(\w+)\.(\d{15})\.log$/.exec(name) ?? [];
      if (id !== this.jobId) continue;
      const stats = lstatSync(join(this.folder, name));
      if (stats.isFile() && stats.size > 0) this.segments.push({ start: Number(start), size: stats.size });
    }
    this.segments.sort((a, b) => a.start - b.start);
    this.end = Math.max(knownEnd, ...this.segments.map(endOf));
  }

  send(data: Uint8Array): boolean {
    this.queue.push(data);
    this.queuedBytes += data.length;
    this.writing ??= this.writeQueue();
    return this.queuedBytes < MAX_QUEUED_BYTES;
  }

  async drained(): Promise<void> {
    await this.writing;
  }

  /** Waits for what has been sent, and closes the file. More may be sent later. */
  async flush(): Promise<void> {
    await this.drained();
    await this.closeFile();
  }

  /** The next part from `offset` on, which does not reach past `limit`. It always gets further than `offset`. */
  async read(offset: number, limit: number): Promise<LogPart> {
    const segment = this.segments.find((candidate) => endOf(candidate) > offset && candidate.start < limit);
    if (!segment) return { droppedBytes: limit - offset, data: Buffer.alloc(0), nextOffset: limit };
    const from = Math.max(offset, segment.start);
    const to = Math.min(limit, endOf(segment), from + BULK_FRAME_BYTES);
    const data = await this.readSegment(segment, from, to);
    if (data.length === 0) return { droppedBytes: to - offset, data, nextOffset: to };
    return { droppedBytes: from - offset, data, nextOffset: from + data.length };
  }

  /** Where the last `lines` lines start, but not before `floor`. */
  async startOfTail(lines: number, floor: number): Promise<number> {
    const { end } = this;
    if (lines === 0) return end;
    let left = lines;
    for (const segment of this.segments.toReversed()) {
      // A newline at the very end closes the last line, and starts no other.
      const to = Math.min(endOf(segment), end - 1);
      const from = Math.max(segment.start, floor);
      if (from >= to) continue;
      const data = await this.readSegment(segment, from, to);
      for (let at = data.length - 1; at >= 0; at--) {
        if (data[at] === NEWLINE) left--;
        if (left === 0) return from + at + 1;
      }
    }
    return floor;
  }

  async remove(): Promise<void> {
    await this.flush();
    await Promise.all(this.segments.splice(0).map((segment) => this.removeSegment(segment)));
  }

  private async writeQueue(): Promise<void> {
    while (this.queue.length > 0) {
      const data = Buffer.concat(this.queue);
      this.queue = [];
      this.queuedBytes = 0;
      const endAfter = this.end + data.length;
      try {
        await this.append(data);
      } catch {
        // The disk is probably full. The job goes on, and readers are told of the gap.
        await this.closeFile();
        const last = this.segments.at(-1);
        if (last?.size === 0) {
          this.segments.pop();
          await this.removeSegment(last);
        }
        this.end = endAfter;
      }
      this.onGrowth();
    }
    this.writing = undefined;
  }

  private async append(data: Buffer): Promise<void> {
    let at = 0;
    while (at < data.length) {
      const { segment, file } = await this.openSegment();
      const length = Math.min(data.length - at, SEGMENT_BYTES - segment.size);
      const { bytesWritten } = await file.write(data, at, length, segment.size);
      at += bytesWritten;
      segment.size += bytesWritten;
      this.end += bytesWritten;
      // Old output goes only after new output has been written, so that a full disk does not empty the log.
      while (this.keptBytes > MAX_LOG_BYTES || this.segments.length > MAX_SEGMENTS) {
        await this.removeSegment(this.segments.shift() as Segment);
      }
    }
  }

  /** The segment that the next byte belongs in. */
  private async openSegment(): Promise<{ segment: Segment; file: FileHandle }> {
    const last = this.segments.at(-1);
    if (last && endOf(last) === this.end && last.size < SEGMENT_BYTES) {
      // If the user has removed the file, a new one is started.
      this.file ??= await open(this.pathOf(last), "r+").catch(() => undefined);
      if (this.file) return { segment: last, file: this.file };
    }
    await this.closeFile();
    const segment = { start: this.end, size: 0 };
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    this.file = await open(this.pathOf(segment), "w", 0o600);
    this.segments.push(segment);
    return { segment, file: this.file };
  }

  private async closeFile(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close().catch(() => {});
  }

  /** Gives less than was asked for, or nothing, if the file has been cut or removed meanwhile. */
  private async readSegment(segment: Segment, from: number, to: number): Promise<Buffer> {
    let file: FileHandle | undefined;
    try {
      file = await open(this.pathOf(segment));
      const { buffer, bytesRead } = await file.read(Buffer.alloc(to - from), 0, to - from, from - segment.start);
      return buffer.subarray(0, bytesRead);
    } catch (error) {
      if (hasCode(error, "ENOENT")) return Buffer.alloc(0);
      throw fileError("read", this.pathOf(segment), error);
    } finally {
      await file?.close();
    }
  }

  private removeSegment(segment: Segment): Promise<void> {
    return rm(this.pathOf(segment), { force: true }).catch(() => {});
  }

  /** The zeros keep the files in order for `cat *.log`. */
  private pathOf({ start }: Segment): string {
    return join(this.folder, `${this.jobId}.${String(start).padStart(15, "0")}.log`);
  }
}

function endOf({ start, size }: Segment): number {
  return start + size;
}
