// One sorted page of a folder, in memory that does not grow with the folder.
import { lstat, opendir, readlink, realpath, stat } from "node:fs/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { EntryKind, type FolderEntrySchema, type ListFolderResponseSchema } from "#proto/netclode/v1/workspace_pb.js";
import { isInside, type Opened } from "./open-inside.js";

/** With the longest names and symlink targets, a page still fits in one message. */
const MAX_PAGE_SIZE = 200;
const MAX_TARGET_LENGTH = 1000;

interface Candidate {
  /** Unique, and in the order of the listing. A page token is the key of the page's last entry. */
  key: string;
  name: Buffer;
}

export async function readFolderPage(
  folder: Opened,
  { pageToken, pageSize }: { pageToken: string; pageSize: number },
  signal: AbortSignal,
): Promise<MessageInitShape<typeof ListFolderResponseSchema>> {
  const size = Math.min(pageSize || MAX_PAGE_SIZE, MAX_PAGE_SIZE);
  const after = Buffer.from(pageToken, "base64url").toString();
  const firstPageOf = (all: Candidate[]): Candidate[] => all.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, size);
  let page: Candidate[] = [];
  let following = 0;
  // Names stay bytes, so that two that are not UTF-8 remain distinct. Node's types lack this encoding.
  for await (const entry of await opendir(folder.path, { encoding: "buffer" as BufferEncoding, bufferSize: 1024 })) {
    if (signal.aborted) throw NetclodeError.from(signal.reason, "canceled");
    const name = entry.name as unknown as Buffer;
    // Folders come first. Names are compared without case, and then by their bytes.
    const key = `${entry.isDirectory() ? 0 : 1}${name.toString().toLowerCase()}\0${name.toString("latin1")}`;
    if (key <= after) continue;
    following++;
    page.push({ key, name });
    // Cutting the candidates down to one page from time to time bounds the memory.
    if (page.length >= 8 * MAX_PAGE_SIZE) page = firstPageOf(page);
  }
  page = firstPageOf(page);
  const remaining = following - page.length;
  return {
    entries: await Promise.all(page.map(({ name }) => describe(folder, name))),
    nextPageToken: remaining > 0 ? Buffer.from(page.at(-1)?.key ?? "").toString("base64url") : "",
    remaining,
  };
}

async function describe(folder: Opened, name: Buffer): Promise<MessageInitShape<typeof FolderEntrySchema>> {
  const path = Buffer.concat([Buffer.from(`${folder.path}/`), name]);
  const entry = { name: name.toString(), kind: EntryKind.UNREACHABLE, linkTarget: "" };
  try {
    let stats = await lstat(path, { bigint: true });
    if (stats.isSymbolicLink()) {
      entry.linkTarget = (await readlink(path)).slice(0, MAX_TARGET_LENGTH);
      if (!isInside(folder.root, await realpath(path))) return entry;
      stats = await stat(path, { bigint: true });
    }
    if (stats.isFile()) return { ...entry, kind: EntryKind.FILE, sizeBytes: stats.size };
    return { ...entry, kind: stats.isDirectory() ? EntryKind.FOLDER : EntryKind.SPECIAL };
  } catch {
    return entry;
  }
}
