// The folders of a workspace that have been expanded, and the rows that show them.
import { signal } from "@preact/signals";
import type { Client, FolderEntry, FolderPage } from "../../../sdk/index.js";
import { problemOf } from "../../ui/error-text.js";

interface Folder extends FolderPage {
  isLoading: boolean;
  problem?: string | undefined;
}

/** `lines` is the box drawing before the row. `path` is the entry's, or else that of the folder that it is in. */
export type Row = { lines: string; path: string } & (
  | { kind: "entry"; entry: FolderEntry; isExpanded: boolean }
  | { kind: "more"; remaining: number }
  | { kind: "failed"; problem: string }
  | { kind: "loading" | "empty" }
);

const UNLOADED: Folder = { entries: [], nextPageToken: null, remaining: 0, isLoading: true };

export class FolderTree {
  /** By path. The workspace itself is "". */
  private readonly expanded = signal<ReadonlyMap<string, Folder>>(new Map());
  private readonly loads = new Map<string, AbortController>();

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
  ) {}

  rows(path = "", indent = ""): Row[] {
    const { entries, isLoading, problem, nextPageToken, remaining } = this.expanded.value.get(path) ?? UNLOADED;
    const last = { lines: `${indent}└─`, path };
    const notes: Row[] = [];
    if (problem) notes.push({ ...last, kind: "failed", problem });
    else if (nextPageToken) notes.push({ ...last, kind: "more", remaining });
    else if (entries.length === 0) notes.push({ ...last, kind: isLoading ? "loading" : "empty" });
    const listed = entries.flatMap((entry, index): Row[] => {
      const isLast = index === entries.length - 1 && notes.length === 0;
      // A name with a slash could make a folder its own child. No file system has one, but a sandbox can say anything.
      const own = (path && `${path}/`) + (entry.name.replaceAll("/", "\ufffd") || "\ufffd");
      const isExpanded = entry.kind === "folder" && this.expanded.value.has(own);
      const row: Row = { kind: "entry", lines: indent + (isLast ? "└─" : "├─"), path: own, entry, isExpanded };
      return isExpanded ? [row, ...this.rows(own, indent + (isLast ? "  " : "│ "))] : [row];
    });
    return [...listed, ...notes];
  }

  toggle(path: string): void {
    if (!this.expanded.value.has(path)) {
      void this.load(path, "again");
      return;
    }
    const isGoing = (other: string): boolean => other === path || other.startsWith(`${path}/`);
    for (const [other, load] of this.loads) if (isGoing(other)) load.abort();
    this.expanded.value = new Map([...this.expanded.value].filter(([other]) => !isGoing(other)));
  }

  /** Loads the workspace and each expanded folder anew. What is shown stays until then. */
  refresh(): void {
    for (const path of new Set(["", ...this.expanded.peek().keys()])) void this.load(path, "again");
  }

  /** "again" gets as many entries as there were, and "more" the next page. */
  async load(path: string, what: "again" | "more"): Promise<void> {
    this.loads.get(path)?.abort();
    const load = new AbortController();
    this.loads.set(path, load);
    const before = this.expanded.peek().get(path) ?? UNLOADED;
    const update = (folder: Folder): void => {
      if (!load.signal.aborted) this.expanded.value = new Map(this.expanded.peek()).set(path, folder);
    };
    update({ ...before, isLoading: true, problem: undefined });
    try {
      let folder = what === "more" ? before : UNLOADED;
      for (let wantsMore = true; wantsMore; ) {
        const options = { pageToken: folder.nextPageToken, keepPaused: true, signal: load.signal };
        const page = await this.client.workspace.list(this.sessionId, path, options);
        folder = { ...page, entries: [...folder.entries, ...page.entries], isLoading: false };
        wantsMore = page.entries.length > 0 && !!page.nextPageToken && folder.entries.length < before.entries.length;
      }
      update(folder);
    } catch (error) {
      update({ ...before, isLoading: false, problem: problemOf(error) });
    } finally {
      if (this.loads.get(path) === load) this.loads.delete(path);
    }
  }

  dispose(): void {
    for (const load of this.loads.values()) load.abort();
  }
}
