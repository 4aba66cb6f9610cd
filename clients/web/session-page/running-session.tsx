// The page of a session that is running: its terminals, with the explorer beside or over them.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { useApp } from "../context.js";
import { sessionActions } from "../shared/session-actions.js";
import { IconButton } from "../ui/icons.js";
import { Loading, Placeholder } from "../ui/notices.js";
import { isTouchScreen } from "../ui/viewport.js";
import { Explorer } from "./explorer/explorer.js";
import { FolderTree } from "./explorer/folder-tree.js";
import { SessionHeader } from "./session-header.js";
import { KeyRow } from "./terminal/key-row.js";
import { askToClose, TabStrip } from "./terminal/tab-strip.js";
import { TerminalMenu } from "./terminal/terminal-menu.js";
import { TerminalPane } from "./terminal/terminal-pane.js";
import { TerminalTabs } from "./terminal/terminal-tabs.js";
import type { TerminalView } from "./terminal/terminal-view.js";

export function RunningSession({ session }: { session: Session }): VNode {
  const app = useApp();
  const { client, router } = app;
  const route = router.route.value;
  const tabs = useMemo(() => new TerminalTabs(client, session.id, route.terminal), []);
  const tree = useMemo(() => new FolderTree(client, session.id), []);
  const unmounted = useMemo(() => new AbortController(), []);
  const [view, setView] = useState<TerminalView | undefined>(undefined);
  const active = tabs.active.value;
  const isVisible = app.isVisible.value;
  const isExploring = route.files !== undefined;
  const isCovered = isExploring && app.isNarrow.value;

  useEffect(() => {
    const refresh = (): void => {
      void tabs.refresh(unmounted.signal);
    };
    if (isVisible) refresh();
    window.addEventListener("focus", refresh);
    return () => window.removeEventListener("focus", refresh);
  }, [isVisible]);
  useEffect(() => {
    return () => {
      unmounted.abort();
      tree.dispose();
    };
  }, []);
  // The route names the active terminal, so that a reload returns to it.
  useEffect(() => {
    if (active && route.terminal !== active && router.route.value === route) router.change({ terminal: active });
  }, [active, route]);
  useEffect(() => {
    if (!isExploring && !isTouchScreen()) view?.terminal.focus();
  }, [isExploring]);

  const closeExplorer = (): void => router.change({ files: undefined, file: undefined });
  const showTerminal = (): void => {
    if (isExploring) closeExplorer();
    if (active) view?.terminal.focus();
    else tabs.show(tabs.freeName("main"));
  };
  const openTerminalIn = async (folder: string): Promise<void> => {
    await tabs.openIn(folder, unmounted.signal);
    if (isCovered) closeExplorer();
  };
  const toggleExplorer = (): void => {
    if (isExploring) closeExplorer();
    else router.change({ files: "open" });
  };
  const closeTerminal = (): void => {
    if (active) void askToClose(app, tabs, active);
  };
  const shownView = active ? view : undefined;

  return (
    <div class="page session">
      <div class="top" inert={isCovered}>
        <SessionHeader session={session}>
          <IconButton icon="terminal" label="Terminal" isPressed={!isExploring} onClick={showTerminal} />
          <IconButton icon="folder" label="Files" isPressed={isExploring} onClick={toggleExplorer} />
          <TerminalMenu view={shownView} onCloseTerminal={closeTerminal} sessionItems={sessionActions(app, session)} />
        </SessionHeader>
        <TabStrip tabs={tabs} onReturn={() => view?.terminal.focus()} />
      </div>
      {!session.isolated && <p class="banner quiet">Not isolated: this session is a plain folder of its host.</p>}
      <main class="workbench">
        <div class="terminals" inert={isCovered}>
          <div class="panes">
            {!tabs.hasLoaded.value && <Loading text="Connecting…" />}
            {tabs.hasLoaded.value && !active && (
              <Placeholder title="No terminal is open">
                <button type="button" class="button primary" onClick={showTerminal}>
                  Open a terminal
                </button>
              </Placeholder>
            )}
            {tabs.all.value
              .filter(({ isOpened }) => isOpened)
              .map((tab) => (
                <TerminalPane
                  key={tab.name}
                  session={session}
                  tab={tab}
                  isShown={tab.name === active}
                  onShown={setView}
                  onDrop={() => tabs.drop(tab.name)}
                />
              ))}
          </div>
          <KeyRow view={shownView} />
        </div>
        {isExploring && (
          <Explorer sessionId={session.id} tree={tree} onClose={closeExplorer} onOpenTerminal={openTerminalIn} />
        )}
      </main>
    </div>
  );
}
