// One session: its header, and its terminals and files or else the reason why it has none.
import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { useTitle } from "../activity/use-title.js";
import { AppContext, useApp } from "../context.js";
import { openIfInSession } from "../ports/open-preview.js";
import { MissingSession } from "../shared/missing-session.js";
import { questionsAbout, resume } from "../shared/session-actions.js";
import { sessionMenu } from "../shared/session-menu.js";
import { OfflineBanner } from "../shared/session-status.js";
import { Menu } from "../ui/menu.js";
import { Loading, Placeholder } from "../ui/notices.js";
import { withPageAdvice } from "../ui/page-advice.js";
import { WatchedSession } from "../watch/watched-session.js";
import { RunningSession } from "./running-session.js";
import { SessionHeader } from "./session-header.js";

/** `reference` is an id, a name of the user's own, or OWNER/NAME. */
export function SessionPage({ reference }: { reference: string }): VNode {
  const app = useApp();
  const all = app.sessions.all.value;
  const session =
    all?.find(({ id }) => id === reference) ??
    all?.find(({ name, owner }) => [reference, `${app.user}/${reference}`].includes(`${owner}/${name}`));
  useTitle(session?.name);
  // A control plane that restarts may report "starting" for a moment. The terminals stay on the page meanwhile, or they
  // would lose their scrollback.
  const isRunning = useRef(false);
  isRunning.current = session?.status === "ready" || (isRunning.current && session?.status === "starting");
  // The terminals get a context of their own, so that their questions also name the session's owner.
  const inSession = useMemo(
    () =>
      session && {
        ...app,
        questions: questionsAbout(app, session),
        openIfInSession: (url: string) => openIfInSession(app, session, url),
      },
    [app, session?.name, session?.owner],
  );
  if (session?.role === "watcher") {
    return (
      <div class="page session">
        <SessionHeader session={session} />
        <OfflineBanner />
        <WatchedSession page={app} client={app.client} session={session} />
      </div>
    );
  }
  const isDeleting = session !== undefined && app.sessions.isDeleting(session);
  if (session && isRunning.current && !isDeleting) {
    return (
      <AppContext.Provider value={inSession}>
        <RunningSession session={session} />
      </AppContext.Provider>
    );
  }

  return (
    <div class="page">
      <SessionHeader session={session}>
        {session && <Menu label="Session menu" items={sessionMenu(app, session)} />}
      </SessionHeader>
      <OfflineBanner />
      <main class="list">{session ? <Stopped session={session} isDeleting={isDeleting} /> : <MissingSession />}</main>
    </div>
  );
}

function Stopped({ session, isDeleting }: { session: Session; isDeleting: boolean }): VNode {
  const app = useApp();
  const { status } = session;
  const statusReason = withPageAdvice(session.statusReason);
  if (isDeleting) return <Loading text="Deleting…" />;
  if (status === "starting") return <Loading text={`Starting… ${statusReason}`} />;
  if (status === "pausing") return <Loading text={`Pausing… ${statusReason}`} />;
  const isPaused = status === "paused";
  return (
    <Placeholder
      title={isPaused ? "This session is paused" : "This session has failed"}
      text={isPaused ? `${statusReason} Its files are kept.` : statusReason}
    >
      <button type="button" class="button primary" onClick={() => resume(app, session)}>
        {isPaused ? "Resume" : "Try again"}
      </button>
    </Placeholder>
  );
}
