// The file explorer: a tree of the workspace, and the file that has been opened from it.
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useApp } from "../../context.js";
import { IconButton } from "../../ui/icons.js";
import { moveFocus } from "../../ui/move-focus.js";
import { FileView } from "./file-view.js";
import type { FolderTree } from "./folder-tree.js";
import { TreeRow } from "./tree-row.js";

export interface ExplorerProps {
  sessionId: string;
  tree: FolderTree;
  onClose(): void;
  onOpenTerminal(folder: string): void;
}

export function Explorer({ sessionId, tree, onClose, onOpenTerminal }: ExplorerProps): VNode {
  const { router } = useApp();
  const { file } = router.route.value;
  const list = useRef<HTMLUListElement>(null);
  const lastFocused = useRef<HTMLElement | null>(null);
  useEffect(() => tree.refresh(), []);
  useEffect(() => {
    if (file === undefined) (lastFocused.current ?? list.current)?.focus();
  }, [file]);
  const openFile = (path: string): void => {
    lastFocused.current = document.activeElement as HTMLElement;
    router.change({ file: path });
  };
  const closeFile = (): void => router.change({ file: undefined });
  const closeOnEscape = ({ key }: KeyboardEvent): void => {
    if (key !== "Escape") return;
    if (file === undefined) onClose();
    else closeFile();
  };
  return (
    <aside class={file === undefined ? "explorer" : "explorer with-file"} aria-label="Files" onKeyDown={closeOnEscape}>
      <div class="explorer-layer" inert={file !== undefined}>
        <header class="bar">
          <h2>~/workspace</h2>
          <IconButton icon="terminal" label="Open a terminal here: the workspace" onClick={() => onOpenTerminal("")} />
          <IconButton icon="refresh" label="Refresh" onClick={() => tree.refresh()} />
          <IconButton icon="close" label="Close files" onClick={onClose} />
        </header>
        <ul ref={list} class="tree" tabIndex={-1} onKeyDown={(event) => moveFocus(event, "button.entry", "vertical")}>
          {tree.rows().map((row) => (
            <TreeRow
              key={`${row.kind}:${row.path}`}
              row={row}
              tree={tree}
              onOpenFile={openFile}
              onOpenTerminal={onOpenTerminal}
            />
          ))}
        </ul>
      </div>
      {file !== undefined && (
        <FileView key={file} sessionId={sessionId} path={file} onBack={closeFile} onClose={onClose} />
      )}
    </aside>
  );
}
