// A read-only view of a session's workspace.
import { NetclodeError } from "../../lib/base/errors.js";
import { EntryKind, WorkspaceService } from "../../proto/netclode/v1/workspace_pb.js";
import { isoTime, refOf, type SessionRef } from "./session.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = WorkspaceService;

export interface FolderEntry {
  name: string;
  /** For a link, what it leads to. "unreachable" is a link to nowhere, or out of the workspace. */
  kind: "file" | "folder" | "special" | "unreachable";
  sizeBytes: number;
  /** Null for anything but a link. */
  linkTarget: string | null;
}

export interface FolderPage {
  entries: FolderEntry[];
  /** Null on the last page. */
  nextPageToken: string | null;
  /** How many entries follow this page. */
  remaining: number;
}

export interface FilePart {
  data: Uint8Array;
  /** Of the whole file. */
  sizeBytes: number;
  modifiedAt: string;
}

export interface WorkspaceOptions extends CallOptions {
  /** True fails with "session-paused" instead of resuming the session. */
  keepPaused?: boolean | undefined;
}

export interface ListFolderOptions extends WorkspaceOptions {
  pageToken?: string | null | undefined;
  /** Default and limit: 200. */
  pageSize?: number | undefined;
}

export interface ReadFileOptions extends WorkspaceOptions {
  offset?: number | undefined;
  /** Default and limit: 512 KiB. */
  length?: number | undefined;
}

const KINDS: Readonly<Partial<Record<EntryKind, FolderEntry["kind"]>>> = {
  [EntryKind.FILE]: "file",
  [EntryKind.FOLDER]: "folder",
  [EntryKind.SPECIAL]: "special",
};

/** Paths are relative to the workspace, and cannot leave it. Each call resumes a paused session by default. */
export class Workspace {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** One page of a folder: its folders first, then the rest, each by name. */
  async list(session: SessionRef, path = "", options: ListFolderOptions = {}): Promise<FolderPage> {
    const pageSize = whole("pageSize", options.pageSize, 2 ** 32);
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

  /** A part of a regular file. */
  async read(session: SessionRef, path: string, options: ReadFileOptions = {}): Promise<FilePart> {
    const offset = BigInt(whole("offset", options.offset, 2 ** 53));
    const length = whole("length", options.length, 2 ** 32);
    const request = { session: refOf(session), keepPaused: options.keepPaused, path, offset, length };
    const { data, sizeBytes, modifiedAt } = await this.rpc.callRetrying(method.readFile, request, options);
    return { data, sizeBytes: Number(sizeBytes), modifiedAt: isoTime(modifiedAt) ?? "" };
  }

  /** A whole file, part by part. It fails with "conflict" rather than join the parts of two versions. */
  async *readAll(session: SessionRef, path: string, options: WorkspaceOptions = {}): AsyncGenerator<FilePart, void> {
    const { keepPaused, signal } = options;
    const first = await this.read(session, path, { keepPaused, signal });
    yield first;
    for (let offset = first.data.length; offset < first.sizeBytes; ) {
      const part = await this.read(session, path, { offset, keepPaused, signal });
      if (part.modifiedAt !== first.modifiedAt || part.sizeBytes !== first.sizeBytes || part.data.length === 0) {
        throw new NetclodeError("conflict", "The file changed while it was being read. Try again.");
      }
      yield part;
      offset += part.data.length;
    }
  }
}

function whole(name: string, value: number | undefined, limit: number): number {
  if (value === undefined || (Number.isInteger(value) && value >= 0 && value < limit)) return value ?? 0;
  throw new NetclodeError("invalid", `${value} cannot be the ${name}. Give a whole number, from 0.`);
}
