// The page of a session that is running: its terminals, with the explorer or its jobs beside or over them.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";
import { routeToActivity } from "../activity/attention.js";
import { ChangesButton } from "../changes/changes-button.js";
import { useApp } from "../context.js";
import { RefusalBanner } from "../network/refusal-banner.js";
import { PortsButton } from "../ports/ports-button.js";
import { sessionMenu } from "../shared/session-menu.js";
import { IconButton } from "../ui/icons.js";
import { Loading, Placeholder } from "../ui/notices.js";
import { isTouchScreen } from "../ui/viewport.js";
import { Explorer } from "./explorer/explorer.js";
import { FolderTree } from "./explorer/folder-tree.js";
import { InputBar } from "./input/input-bar.js";
import { JobsButton } from "./jobs/jobs-button.js";
import { JobsScreen } from "./jobs/jobs-screen.js";
import { ReasonBanner } from "./reason-banner.js";
import { SessionHeader } from "./session-header.js";
import { OnResumeDialog } from "./terminal/on-resume-dialog.js";
import { askToClose, TabStrip } from "./terminal/tab-strip.js";
import { TerminalMenu } from "./terminal/terminal-menu.js";
import { TerminalPane } from "./terminal/terminal-pane.js";
import { TerminalTabs } from "./terminal/terminal-tabs.js";
import type { TerminalView } from "./terminal/terminal-view.js";

export function RunningSession({ session }: { session: Session }): VNode {
  const app = useApp();
  const { client, router } = app;
  const route = router.route.value;
  // A link that names only the session leads to its most urgent activity, as a tap in the list does.
  const first = useMemo(() => (route.terminal || route.files || route.jobs ? route : routeToActivity(session)), []);
  const tabs = useMemo(() => new TerminalTabs(client, session.id, first.terminal), []);
  const tree = useMemo(() => new FolderTree(client, session.id), []);
  const unmounted = useMemo(() => new AbortController(), []);
  const [view, setView] = useState<TerminalView | undefined>(undefined);
  const active = tabs.active.value;
  const isVisible = app.isVisible.value;
  const isExploring = route.files !== undefined;
  const isCovered = isExploring && app.isNarrow.value;
  const isShowingJobs = route.jobs !== undefined;
  // Someone who has come for a job's log has not asked for a shell, so none is attached until they close the jobs.
  const hasSeenTerminals = useRef(false);
  hasSeenTerminals.current ||= tabs.hasLoaded.value && !isShowingJobs;
  const [isSettingResume, setSettingResume] = useState(false);
  const busyTerminals = session.activities.flatMap(({ terminal }) => terminal ?? []).sort();
  const isBlocked = session.activities.some(({ terminal, state }) => terminal === active && state === "blocked");
  const requested = router.requested.value;
  const isAttached = active !== undefined && view?.state.value.kind === "live";

  useEffect(() => {
    const refresh = (): void => {
      void tabs.refresh(unmounted.signal);
    };
    tabs.setBusyTerminals(busyTerminals);
    if (isVisible) refresh();
    window.addEventListener("focus", refresh);
    return () => window.removeEventListener("focus", refresh);
  }, [isVisible, busyTerminals.join("\n")]);
  // Nothing announces a terminal that was started or closed elsewhere. While one is attached, the session is in use and
  // a heartbeat wakes the radio as often, so asking costs little.
  useEffect(() => {
    if (!isVisible || !isAttached) return;
    const timer = setInterval(() => tabs.refresh(unmounted.signal), HEARTBEAT_INTERVAL_MS);
    return () => clearInterval(timer);
  }, [isVisible, isAttached]);
  useEffect(() => {
    if (first.jobs && !isShowingJobs) router.jump(first);
    return () => {
      unmounted.abort();
      tree.dispose();
    };
  }, []);
  // This cannot wait for a frame, or a page that comes to the front would give the focus to the wrong terminal first.
  useLayoutEffect(() => {
    if (requested === route && route.terminal && tabs.hasLoaded.value) tabs.show(route.terminal);
  }, [requested, tabs.hasLoaded.value]);
  // The route names the active terminal, so that a reload returns to it.
  useEffect(() => {
    const terminal = tabs.active.value;
    if (terminal && route.terminal !== terminal && router.route.value === route) router.change({ terminal });
  }, [active, route]);
  useEffect(() => {
    if (!isExploring && !isShowingJobs && !isTouchScreen()) view?.terminal.focus();
  }, [isExploring, isShowingJobs]);

  const closeExplorer = (): void => router.change({ files: undefined, file: undefined });
  const showTerminal = (): void => {
    if (isExploring) closeExplorer();
    if (active) view?.terminal.focus();
    else tabs.openUsual();
  };
  const openTerminalIn = async (folder: string): Promise<void> => {
    try {
      const isOpened = await tabs.openIn(folder, unmounted.signal);
      if (isOpened && isCovered) closeExplorer();
    } catch (error) {
      app.toasts.fail(error);
    }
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
          <TerminalMenu
            view={shownView}
            onSetResumeCommand={() => setSettingResume(true)}
            onCloseTerminal={closeTerminal}
            sessionItems={sessionMenu(app, session, " session")}
          />
        </SessionHeader>
        <TabStrip tabs={tabs} activities={session.activities} onReturn={() => view?.terminal.focus()}>
          <PortsButton session={session} />
          <ChangesButton session={session} />
          <JobsButton session={session} />
        </TabStrip>
      </div>
      {!session.isolated && <p class="banner quiet">Not isolated: this session is a plain folder of its host.</p>}
      <ReasonBanner session={session} />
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
              .filter(({ isOpened }) => isOpened && hasSeenTerminals.current)
              .map((tab) => (
                <TerminalPane
                  key={tab.name}
                  session={session}
                  tabs={tabs}
                  tab={tab}
                  isShown={tab.name === active}
                  isCovered={isCovered || isShowingJobs}
                  onShown={setView}
                />
              ))}
            {session.fenced && mayManage(session) && <RefusalBanner session={session} />}
          </div>
          <InputBar view={shownView} isBlocked={isBlocked} />
        </div>
        {isExploring && (
          <Explorer sessionId={session.id} tree={tree} onClose={closeExplorer} onOpenTerminal={openTerminalIn} />
        )}
      </main>
      {isShowingJobs && <JobsScreen session={session} />}
      {isSettingResume && active && (
        <OnResumeDialog sessionId={session.id} terminal={active} onClose={() => setSettingResume(false)} />
      )}
    </div>
  );
}
