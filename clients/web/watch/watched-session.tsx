// A session's terminals for someone who may only watch them, through a share or a link.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ActivityState, Client, Session } from "#clients/sdk/index.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";
import { ActivityMark } from "../activity/activity-mark.js";
import type { PageContext } from "../context.js";
import { OtherViewers } from "../team/other-viewers.js";
import { moveFocus } from "../ui/move-focus.js";
import { Loading, Placeholder, Prose } from "../ui/notices.js";
import { useReloaded } from "../ui/use-loaded.js";
import { WatchedScreen } from "./watched-screen.js";

interface Props {
  page: PageContext;
  client: Client;
  session: Session;
}

export function WatchedSession(props: Props): VNode {
  const { status } = props.session;
  if (status === "ready") return <WatchedTerminals {...props} />;
  const title = { starting: "is starting", pausing: "is paused", paused: "is paused", error: "has failed" }[status];
  return (
    <main class="list">
      <Placeholder title={`This session ${title}`} text="Its terminals show here once it runs." />
    </main>
  );
}

function WatchedTerminals(props: Props): VNode {
  const { page, client, session } = props;
  const { value: terminals, problem, reload } = useReloaded((signal) => client.terminals.list(session, { signal }), []);
  const isVisible = page.isVisible.value;
  // Nothing announces a terminal that is started or closed.
  useEffect(() => {
    if (!isVisible) return;
    const timer = setInterval(reload, HEARTBEAT_INTERVAL_MS);
    return () => clearInterval(timer);
  }, [isVisible]);
  const running = terminals?.map(({ name }) => name) ?? [];
  const [chosen, choose] = useState<string | undefined>(undefined);
  // A terminal that has ended keeps its tab while it is shown, so that its last output can be read.
  const active = chosen ?? running.find((name) => name === page.router.route.value.terminal) ?? running[0];
  useEffect(() => choose(active), [active]);
  if (active === undefined) {
    return (
      <main class="list">
        {!terminals && !problem && <Loading text="Connecting…" />}
        {(terminals || problem) && (
          <Placeholder title="No terminal is running" text={problem ?? "It shows here once it starts."} />
        )}
      </main>
    );
  }
  const stateOf = (name: string): ActivityState | undefined =>
    session.activities.find(({ terminal, state }) => terminal === name && state !== "idle")?.state;
  return (
    <>
      <nav class="tab-strip watched" aria-label="Terminals">
        <div class="tabs">
          <div role="tablist" onKeyDown={(event) => moveFocus(event, "[role=tab]", "horizontal")}>
            {[...new Set([...running, active])].map((name) => {
              const state = stateOf(name);
              return (
                <div key={name} class={name === active ? "tab active" : "tab"}>
                  <button type="button" role="tab" aria-selected={name === active} onClick={() => choose(name)}>
                    {state && <ActivityMark state={state} />}
                    <span class="name">{name}</span>
                  </button>
                </div>
              );
            })}
          </div>
        </div>
        <span class="hint">Read-only</span>
      </nav>
      <main class="panes">
        <WatchedPane key={active} {...props} name={active} isRunning={running.includes(active)} />
      </main>
    </>
  );
}

function WatchedPane({ page, client, session, name, isRunning }: Props & { name: string; isRunning: boolean }): VNode {
  const host = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<WatchedScreen | undefined>(undefined);
  const [tries, setTries] = useState(0);
  useLayoutEffect(() => {
    const made = new WatchedScreen(page, host.current as HTMLElement, name);
    setScreen(made);
    void made.watch(client, session);
    return () => made.dispose();
  }, [tries]);
  const ending = screen?.ending.value;
  return (
    <section class="pane" role="tabpanel" aria-label={name}>
      <div class="stage">
        <div class="screen" ref={host} />
        <div class="chips">
          {!ending && !screen?.isLive.value && (
            <p class="chip waiting" role="status">
              <span class="spinner" />
              Connecting…
            </p>
          )}
          {!ending && screen?.isLive.value && <OtherViewers others={screen.others.value} />}
        </div>
      </div>
      {ending && (
        <div class="ending" role="alert">
          <p>
            <Prose text={ending} />
          </p>
          {isRunning && (
            <button type="button" class="button primary" onClick={() => setTries(tries + 1)}>
              Watch again
            </button>
          )}
        </div>
      )}
    </section>
  );
}
