// The few keys that belong to the page and not to the shell.
import type { TerminalView } from "./terminal-view.js";

/** Returns whether the key was one of them. */
export function takeShortcut(view: TerminalView, event: KeyboardEvent): boolean {
  const action = event.type === "keydown" && !event.altKey ? actionOf(view, event) : undefined;
  if (!action) return false;
  event.preventDefault();
  action();
  return true;
}

function actionOf(view: TerminalView, { key, ctrlKey, shiftKey, metaKey }: KeyboardEvent): (() => void) | undefined {
  // Tab belongs to the shell, so the keyboard needs another way out. It is the CLI's detach key.
  if (ctrlKey && key === "]")
    return () => document.querySelector<HTMLElement>("[role=tab][aria-selected=true]")?.focus();
  if (!(metaKey || (ctrlKey && shiftKey))) return undefined;
  const actions: Record<string, (() => void) | undefined> = {
    f: () => {
      view.tool.value = "search";
    },
    k: () => view.terminal.clear(),
    // The browser handles Cmd+C by itself.
    c: metaKey ? undefined : () => view.copy(),
  };
  return actions[key.toLowerCase()];
}
