// A read-only view of a session's workspace.
import { NetclodeError } from "#lib/base/errors.js";
import { EntryKind, WorkspaceService } from "#proto/netclode/v1/workspace_pb.js";
import { refOf, type SessionRef } from "./session.js";
import { isoTime } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = WorkspaceService;

export interface FolderEntry {
  name: string;
  /** A symlink has the kind of its target. It is "unreachable" if that is missing, or outside the workspace. */
  kind: "file" | "folder" | "special" | "unreachable";
  sizeBytes: number;
  /** Where a symlink points. It is null for any other entry. */
  linkTarget: string | null;
}

export interface FolderPage {
  entries: FolderEntry[];
  /** Pass it as `pageToken` to get the next page. It is null on the last page. */
  nextPageToken: string | null;
  /** How many entries follow this page. */
  remaining: number;
}

export interface FilePart {
  data: Uint8Array;
  /** The size of the whole file, not of this part. */
  sizeBytes: number;
  modifiedAt: string;
}

export interface WorkspaceOptions extends CallOptions {
  /** If the session is paused, fails with "session-paused" instead of resuming it. Default: false. */
  keepPaused?: boolean | undefined;
}

export interface ListFolderOptions extends WorkspaceOptions {
  /** The `nextPageToken` of the page before. Default: the first page. */
  pageToken?: string | null | undefined;
  /** The most entries on the page, up to 200. Default: 200. */
  pageSize?: number | undefined;
}

export interface ReadFileOptions extends WorkspaceOptions {
  /** The byte at which to start. Default: 0. */
  offset?: number | undefined;
  /** The most bytes to read, up to 512 KiB. Default: 512 KiB. */
  length?: number | undefined;
}

const KINDS: Readonly<Partial<Record<EntryKind, FolderEntry["kind"]>>> = {
  [EntryKind.FILE]: "file",
  [EntryKind.FOLDER]: "folder",
  [EntryKind.SPECIAL]: "special",
};

/**
 * Browses a session's workspace, read-only. Paths are relative to the workspace, and cannot leave it. Each call resumes
 * a paused session by default.
 */
export class Workspace {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /**
   * Returns one page of a folder, by default the workspace itself. Folders come first, and each group is in name order.
   */
  async list(session: SessionRef, path = "", options: ListFolderOptions = {}): Promise<FolderPage> {
    const pageSize = wholeNumber("pageSize", options.pageSize, 2 ** 32);
    const { keepPaused, pageToken } = options;
    const request = { session: refOf(session), keepPaused, path, pageToken: pageToken ?? "", pageSize };
    const { entries, nextPageToken, remaining } = await this.rpc.callRetrying(method.listFolder, request, options);
    return {
      entries: entries.map(({ name, kind, sizeBytes, linkTarget }) => ({
        name,
        kind: KINDS[kind] ?? "unreachable",
        sizeBytes: Number(sizeBytes),
        linkTarget: linkTarget || null,
      })),
      nextPageToken: nextPageToken || null,
      remaining,
    };
  }

  /** Reads a part of a regular file. */
  async read(session: SessionRef, path: string, options: ReadFileOptions = {}): Promise<FilePart> {
    const offset = BigInt(wholeNumber("offset", options.offset, 2 ** 53));
    const length = wholeNumber("length", options.length, 2 ** 32);
    const request = { session: refOf(session), keepPaused: options.keepPaused, path, offset, length };
    const { data, sizeBytes, modifiedAt } = await this.rpc.callRetrying(method.readFile, request, options);
    return { data, sizeBytes: Number(sizeBytes), modifiedAt: isoTime(modifiedAt) ?? "" };
  }

  /** Reads a whole file, part by part. It fails with "conflict" if the file changes meanwhile. */
  async *readAll(session: SessionRef, path: string, options: WorkspaceOptions = {}): AsyncGenerator<FilePart, void> {
    const { keepPaused, signal } = options;
    const first = await this.read(session, path, { keepPaused, signal });
    yield first;
    let offset = first.data.length;
    while (offset < first.sizeBytes) {
      const part = await this.read(session, path, { offset, keepPaused, signal });
      if (part.modifiedAt !== first.modifiedAt || part.sizeBytes !== first.sizeBytes || part.data.length === 0) {
        throw new NetclodeError("conflict", "The file changed while it was being read. Try again.");
      }
      yield part;
      offset += part.data.length;
    }
  }
}

function wholeNumber(name: string, value: number | undefined, limit: number): number {
  if (value === undefined) return 0;
  if (Number.isInteger(value) && value >= 0 && value < limit) return value;
  throw new NetclodeError("invalid", `${value} cannot be the ${name}. Give a whole number, from 0.`);
}
