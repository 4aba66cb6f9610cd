// The menu of a running session: what can be done with the terminal, and then `more`.
import type { VNode } from "preact";
import { useApp } from "../../context.js";
import { Menu, type MenuItem } from "../../ui/menu.js";
import { isTouchScreen } from "../../ui/viewport.js";
import type { TerminalView } from "./terminal-view.js";

export interface TerminalMenuProps {
  view: TerminalView | undefined;
  onCloseTerminal(): void;
  more: (MenuItem | false)[];
}

export function TerminalMenu({ view, onCloseTerminal, more }: TerminalMenuProps): VNode {
  const { preferences } = useApp();
  const fontSize = preferences.fontSize.value;
  const find = (shown: TerminalView): void => {
    shown.tool.value = "search";
  };
  const returning = (action: () => unknown) => (): void => {
    if (!isTouchScreen()) view?.terminal.focus();
    action();
  };
  const items = view && [
    { label: "Find", run: () => find(view) },
    { label: "Copy", run: returning(() => view.copy()) },
    { label: "Paste", run: returning(() => view.paste()) },
    { label: "Clear", run: returning(() => view.terminal.clear()) },
    {
      label: `Turn screen reader mode ${preferences.usesScreenReader.value ? "off" : "on"}`,
      run: () => preferences.toggleScreenReader(),
    },
    { label: "Close terminal", run: onCloseTerminal },
  ];
  const forSession = more.map((item) => item && { ...item, label: `${item.label} session` });
  return (
    <Menu label="Session menu" items={[...(items ?? []), ...forSession]}>
      <div class="stepper">
        <span>Text size</span>
        <button
          type="button"
          class="button"
          aria-label="Smaller text"
          onClick={() => preferences.setFontSize(fontSize - 1)}
        >
          −
        </button>
        <output>{fontSize}</output>
        <button
          type="button"
          class="button"
          aria-label="Larger text"
          onClick={() => preferences.setFontSize(fontSize + 1)}
        >
          +
        </button>
      </div>
    </Menu>
  );
}
