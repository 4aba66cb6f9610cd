// One row of the explorer's tree.
import type { VNode } from "preact";
import { printable } from "#lib/base/printable.js";
import { formatBytes } from "#lib/base/units.js";
import { IconButton } from "../../ui/icons.js";
import type { FolderTree, Row } from "./folder-tree.js";

export interface TreeRowProps {
  row: Row;
  tree: FolderTree;
  onOpenFile(path: string): void;
  onOpenTerminal(folder: string): void;
}

export function TreeRow(props: TreeRowProps): VNode {
  const { row, tree } = props;
  return (
    <li class="row">
      <span class="lines" aria-hidden="true">
        {row.lines}
      </span>
      {row.kind === "entry" && <Entry {...props} row={row} />}
      {row.kind === "loading" && <span class="entry note">loading…</span>}
      {row.kind === "empty" && <span class="entry note">(empty)</span>}
      {row.kind === "more" && (
        <button type="button" class="entry more" onClick={() => tree.load(row.path, "more")}>
          [ show more, {row.remaining.toLocaleString()} left ]
        </button>
      )}
      {row.kind === "failed" && (
        <button type="button" class="entry failed" onClick={() => tree.load(row.path, "again")}>
          {row.problem} [ retry ]
        </button>
      )}
    </li>
  );
}

function Entry({ row, tree, onOpenFile, onOpenTerminal }: TreeRowProps & { row: { kind: "entry" } }): VNode {
  const { path, isExpanded, entry } = row;
  const name = printable(entry.name);
  const symlinkTarget = entry.linkTarget !== null && <span class="target"> → {printable(entry.linkTarget)}</span>;
  if (entry.kind !== "folder") {
    return (
      <button type="button" class={`entry ${entry.kind}`} title={name} onClick={() => onOpenFile(path)}>
        <span class="name">
          {name}
          {symlinkTarget}
        </span>
        <span class="size">{entry.kind === "file" ? formatBytes(entry.sizeBytes) : entry.kind}</span>
      </button>
    );
  }
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    if (key === (isExpanded ? "ArrowLeft" : "ArrowRight")) tree.toggle(path);
  };
  return (
    <>
      <button
        type="button"
        class="entry folder"
        title={name}
        aria-expanded={isExpanded}
        onClick={() => tree.toggle(path)}
        onKeyDown={onKeyDown}
      >
        <span class="name">
          <span aria-hidden="true">{isExpanded ? "▾ " : "▸ "}</span>
          {name}/{symlinkTarget}
        </span>
      </button>
      <IconButton icon="terminal" label={`Open a terminal here: ${name}`} onClick={() => onOpenTerminal(path)} />
    </>
  );
}
