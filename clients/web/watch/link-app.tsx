// The page behind a link that watches a terminal. It neither reads nor changes the browser's own sign-in.

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { connect } from "#clients/sdk/index.js";
import { shownName } from "#clients/sdk/session.js";
import type { PageContext } from "../context.js";
import { LiveSessions } from "../shared/live-sessions.js";
import { SessionName } from "../shared/session-name.js";
import { Logo } from "../ui/logo.js";
import { Loading, Placeholder } from "../ui/notices.js";
import { WatchedSession } from "./watched-session.js";

export function LinkApp({ page, token }: { page: PageContext; token: string }): VNode {
  const [isRefused, setRefused] = useState(!/^\w+$/.test(token));
  const client = useMemo(() => connect({ url: page.account.url, token }), []);
  const sessions = useMemo(() => new LiveSessions(client, () => setRefused(true)), []);
  useEffect(() => (isRefused ? client.close() : sessions.follow(page.isVisible)), [isRefused]);
  useEffect(() => () => client.close(), []);
  const all = sessions.all.value;
  const session = isRefused ? undefined : all?.[0];
  const name = session ? shownName(session) : "netclode";
  useEffect(() => {
    document.title = name;
  }, [name]);
  const isOver = isRefused || all?.length === 0;
  return (
    <div class="page session">
      <header class="bar list-bar">
        <Logo sizePx={28} />
        <div class="session-title">
          <h1>{session ? <SessionName session={session} /> : name}</h1>
        </div>
      </header>
      {session ? (
        <WatchedSession page={page} client={client} session={session} />
      ) : (
        <main class="list">
          {isOver ? (
            <Placeholder
              title="This link does not work"
              text="It has expired, was ended, or was not copied whole. Ask for a new one."
            />
          ) : (
            <Loading text={sessions.problem.value ?? "Connecting…"} />
          )}
        </main>
      )}
    </div>
  );
}
