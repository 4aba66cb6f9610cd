// One entry of a copy, and how it is spelt in a tar header.
import { isUtf8 } from "node:buffer";
import type { Header } from "tar-stream";

/** A path with one character for each byte, since a file's name need not be UTF-8. */
export type BytePath = string;

/** Owners are not copied, so as with `cp -a` the set-user and set-group bits go too. */
const KEPT_MODE_BITS = 0o1777;

export interface Entry {
  type: "file" | "directory" | "symlink" | "link";
  /** Within the archive. */
  name: BytePath;
  /** What a symbolic link holds, or the name of the earlier entry of a hard link. */
  target: BytePath;
  size: number;
  mode: number;
  mtimeSeconds: number;
}

export const toBytePath = (path: string): BytePath => Buffer.from(path).toString("latin1");
export const onDisk = (path: BytePath): Buffer => Buffer.from(path, "latin1");
export const readable = (path: BytePath): string => onDisk(path).toString();

/** Other tar programs read the result too. Records of netclode's own hold the names that are not UTF-8. */
export function toHeader({ type, name, target, size, mode, mtimeSeconds }: Entry): Partial<Header> & { name: string } {
  const pax: Record<string, string> = {};
  if (!Number.isInteger(mtimeSeconds) || mtimeSeconds < 0) pax.mtime = mtimeSeconds.toFixed(6);
  if (!isUtf8(onDisk(name))) pax["NETCLODE.path"] = name;
  if (!isUtf8(onDisk(target))) pax["NETCLODE.linkpath"] = target;
  return {
    type,
    name: readable(name),
    linkname: readable(target),
    size,
    // tar-stream takes a mode of 0 for a missing one. It drops this bit again.
    mode: (mode & KEPT_MODE_BITS) | 0o10000,
    mtime: new Date(Math.max(0, mtimeSeconds) * 1000),
    ...(Object.keys(pax).length > 0 && { pax }),
  };
}

/** Undefined for a kind of entry that no copy holds, such as a device. */
export function fromHeader(header: Header): Entry | undefined {
  const { type, size = 0, mode = 0 } = header;
  if (type !== "file" && type !== "directory" && type !== "symlink" && type !== "link") return undefined;
  const pax = (header.pax ?? {}) as Record<string, string | undefined>;
  // Going through bytes keeps a wider character from turning into a slash after the name has been checked.
  const bytePath = (raw: string | undefined, text: string): BytePath =>
    raw === undefined ? toBytePath(text) : onDisk(raw).toString("latin1");
  const exactTime = Number(pax.mtime);
  return {
    type,
    name: bytePath(pax["NETCLODE.path"], header.name).replace(/\/$/, ""),
    target: bytePath(pax["NETCLODE.linkpath"], header.linkname ?? ""),
    size,
    mode: mode & KEPT_MODE_BITS,
    mtimeSeconds: Number.isFinite(exactTime) ? exactTime : header.mtime.getTime() / 1000 || 0,
  };
}
