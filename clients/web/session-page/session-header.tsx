// The bar at the top of a session's page. Its children are the buttons at its end.
import type { ComponentChildren, VNode } from "preact";
import type { Session } from "#clients/sdk/index.js";
import { NextSession } from "../activity/next-session.js";
import { useApp } from "../context.js";
import { SessionName } from "../shared/session-name.js";
import { Status } from "../shared/session-status.js";
import { IconButton } from "../ui/icons.js";

export function SessionHeader(props: { session: Session | undefined; children?: ComponentChildren }): VNode {
  const { router, sessions } = useApp();
  const isOffline = sessions.problem.value !== undefined;
  const { session, children } = props;
  return (
    <header class="bar session-bar">
      <IconButton icon="back" label="All sessions" onClick={() => router.go({})} />
      <div class="session-title">
        <h1>{session ? <SessionName session={session} /> : "Session"}</h1>
        {isOffline && <span class="status offline">offline</span>}
        {session && !isOffline && <Status session={session} />}
      </div>
      <NextSession currentId={session?.id} />
      {children}
    </header>
  );
}
