// The component that holds a TerminalView, with its search bar, its dialogs and its status messages.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { STALE_INPUT_MS } from "#proto/limits.js";
import { useApp } from "../../context.js";
import { OtherViewers } from "../../team/other-viewers.js";
import { Icon } from "../../ui/icons.js";
import { Prose } from "../../ui/notices.js";
import { isTouchScreen } from "../../ui/viewport.js";
import { InputStatus } from "../input/input-status.js";
import { PasteDialog, SelectDialog } from "./clipboard-dialogs.js";
import { SearchBar } from "./search-bar.js";
import type { Tab, TerminalTabs } from "./terminal-tabs.js";
import { TerminalView } from "./terminal-view.js";

const OFFLINE = `Offline. Typing is kept for ${STALE_INPUT_MS / 1000} s.`;

export interface TerminalPaneProps {
  session: Session;
  tabs: TerminalTabs;
  tab: Tab;
  isShown: boolean;
  /** True while the explorer or the jobs hide the terminals. */
  isCovered: boolean;
  onShown(view: TerminalView): void;
}

export function TerminalPane(props: TerminalPaneProps): VNode {
  const { session, tabs, isShown, isCovered, onShown } = props;
  const { name, cwd, needsCheck } = props.tab;
  const app = useApp();
  const host = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<TerminalView | undefined>(undefined);
  useLayoutEffect(() => {
    const check = needsCheck ? () => tabs.check(name) : undefined;
    const made = new TerminalView(app, host.current as HTMLElement, { session, name, cwd, check }, isCovered);
    setView(made);
    return () => made.dispose();
  }, []);
  useLayoutEffect(() => view?.setShown(isShown, isCovered), [view, isShown, isCovered]);
  useEffect(() => {
    if (!view || !isShown) return;
    onShown(view);
    if (!isTouchScreen()) view.terminal.focus();
  }, [view, isShown]);
  const state = view?.state.value;
  useEffect(() => {
    if (state?.kind !== "refused") return;
    app.toasts.fail(state.message);
    tabs.drop(name);
  }, [state]);
  const tool = view?.tool.value;
  return (
    <section class={isShown ? "pane" : "pane behind"} role="tabpanel" aria-label={name} inert={!isShown}>
      {view && tool === "search" && <SearchBar view={view} />}
      <div class="stage">
        <div class="screen" ref={host} />
        {view && <Chips view={view} />}
      </div>
      {view && tool === "select" && <SelectDialog view={view} />}
      {view && tool === "paste" && <PasteDialog view={view} />}
      {view && <ExitNotice view={view} onDrop={() => tabs.drop(name)} />}
    </section>
  );
}

/**
 * Small notices that float over the terminal. If they took up room they would resize it, and so take its size away from
 * the viewer who is typing.
 */
function Chips({ view }: { view: TerminalView }): VNode {
  const { kind } = view.state.value;
  // A first connection that hangs takes long to fail, so the list's may be the first to know of an outage.
  const isOffline = useApp().sessions.problem.value !== undefined || kind === "reconnecting";
  const foreign = view.sizing.foreign.value;
  const keepFocus = (event: Event): void => event.preventDefault();
  return (
    <div class="chips">
      {kind === "live" && <OtherViewers others={view.others.value} />}
      {(kind === "connecting" || kind === "reconnecting") && (
        <p class="chip waiting" role="status">
          <span class="spinner" />
          {isOffline ? OFFLINE : "Connecting…"}
        </p>
      )}
      {foreign && kind === "live" && (
        <button type="button" class="chip" onMouseDown={keepFocus} onClick={() => view.sizing.claim()}>
          Another viewer's size, {foreign.cols}×{foreign.rows} <b>Fit here</b>
        </button>
      )}
      <InputStatus input={view.input} />
      {!view.isFollowing.value && (
        <button type="button" class="chip" onMouseDown={keepFocus} onClick={() => view.follow()}>
          <Icon name="down" /> Latest output
        </button>
      )}
    </div>
  );
}

function ExitNotice({ view, onDrop }: { view: TerminalView; onDrop(): void }): VNode | null {
  const state = view.state.value;
  if (state.kind !== "exited" && state.kind !== "failed") return null;
  const text = state.kind === "exited" ? `The shell exited with code ${state.code}.` : state.message;
  const restart = (): void => {
    view.restart();
    view.terminal.focus();
  };
  return (
    <div class={state.kind === "exited" && state.code === 0 ? "ending" : "ending bad"} role="alert">
      <p>
        <Prose text={text} />
      </p>
      <div class="actions">
        <button type="button" class="button primary" onClick={restart}>
          Restart
        </button>
        <button type="button" class="button" onClick={onDrop}>
          Close tab
        </button>
      </div>
    </div>
  );
}
