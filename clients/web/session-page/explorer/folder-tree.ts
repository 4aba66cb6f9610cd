// The folders of a workspace that have been expanded, and the rows that show them.
import { signal } from "@preact/signals";
import type { Client, FolderEntry, FolderPage } from "#clients/sdk/index.js";
import { errorText } from "../../ui/error-text.js";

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
  /** The expanded folders, by path. The workspace itself is "". */
  private readonly expanded = signal<ReadonlyMap<string, Folder>>(new Map());
  private readonly loads = new Map<string, AbortController>();

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
  ) {}

  rows(path = "", indent = ""): Row[] {
    const folder = this.expanded.value.get(path) ?? UNLOADED;
    const footer = footerRow(folder, path, indent);
    const rows = folder.entries.flatMap((entry, index): Row[] => {
      const isLast = index === folder.entries.length - 1 && !footer;
      const entryPath = childPath(path, entry.name);
      const isExpanded = entry.kind === "folder" && this.expanded.value.has(entryPath);
      const row: Row = { kind: "entry", lines: indent + (isLast ? "└─" : "├─"), path: entryPath, entry, isExpanded };
      if (!isExpanded) return [row];
      return [row, ...this.rows(entryPath, indent + (isLast ? "  " : "│ "))];
    });
    if (footer) rows.push(footer);
    return rows;
  }

  toggle(path: string): void {
    if (!this.expanded.value.has(path)) {
      void this.load(path, "again");
      return;
    }
    const isCollapsing = (other: string): boolean => other === path || other.startsWith(`${path}/`);
    for (const [other, load] of this.loads) {
      if (isCollapsing(other)) load.abort();
    }
    this.expanded.value = new Map([...this.expanded.value].filter(([other]) => !isCollapsing(other)));
  }

  /** Loads the workspace and each expanded folder anew. What is shown stays until then. */
  refresh(): void {
    for (const path of new Set(["", ...this.expanded.peek().keys()])) void this.load(path, "again");
  }

  /** "again" reloads the folder, up to as many entries as it showed before. "more" adds the next page. */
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
      let wantsMore = true;
      while (wantsMore) {
        const options = { pageToken: folder.nextPageToken, keepPaused: true, signal: load.signal };
        const page = await this.client.workspace.list(this.sessionId, path, options);
        folder = { ...page, entries: [...folder.entries, ...page.entries], isLoading: false };
        wantsMore = page.entries.length > 0 && !!page.nextPageToken && folder.entries.length < before.entries.length;
      }
      update(folder);
    } catch (error) {
      update({ ...before, isLoading: false, problem: errorText(error) });
    } finally {
      if (this.loads.get(path) === load) this.loads.delete(path);
    }
  }

  dispose(): void {
    for (const load of this.loads.values()) load.abort();
  }
}

/** The row after a folder's entries, if there is something to say about the folder. */
function footerRow(folder: Folder, path: string, indent: string): Row | undefined {
  const { entries, isLoading, problem, nextPageToken, remaining } = folder;
  const lines = `${indent}└─`;
  if (problem) return { kind: "failed", lines, path, problem };
  if (nextPageToken) return { kind: "more", lines, path, remaining };
  if (entries.length === 0) return { kind: isLoading ? "loading" : "empty", lines, path };
  return undefined;
}

function childPath(folder: string, name: string): string {
  // An empty name, or one with a slash, could make a folder its own child. No file system has such names, but a sandbox
  // can send anything.
  const safeName = name.replaceAll("/", "\ufffd") || "\ufffd";
  return folder ? `${folder}/${safeName}` : safeName;
}
