// The rows of the list: first the sessions that need the user, and then the others, newest first.
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Activity, Session } from "#clients/sdk/index.js";
import { mayManage, shownName } from "#clients/sdk/session.js";
import { needsUser } from "#lib/activity/activity.js";
import { formatBytes } from "#lib/base/units.js";
import { ActivityStatus } from "../activity/activity-mark.js";
import { isJob, isRefusal, routeToActivity, sessionsNeeding } from "../activity/attention.js";
import { useApp } from "../context.js";
import { hrefOf } from "../router.js";
import { openSession } from "../shared/session-actions.js";
import { sessionMenu } from "../shared/session-menu.js";
import { SessionName } from "../shared/session-name.js";
import { Status } from "../shared/session-status.js";
import { Menu } from "../ui/menu.js";
import { Prose } from "../ui/notices.js";
import { withPageAdvice } from "../ui/page-advice.js";
import { shortTime } from "../ui/time.js";
import { useSteadyRows } from "./use-steady-rows.js";

/** `sessions` has the oldest first. */
export function SessionRows({ sessions }: { sessions: Session[] }): VNode {
  const { user } = useApp();
  const list = useRef<HTMLUListElement>(null);
  const needy = sessionsNeeding(user, sessions);
  const others = sessions.filter((session) => !needy.includes(session)).toReversed();
  const rows = useSteadyRows(list, [...needy, ...others]);
  return (
    <ul ref={list} aria-label="Sessions">
      {rows.map((session) => (
        <SessionRow key={session.id} session={session} isNeedy={needy.includes(session)} />
      ))}
    </ul>
  );
}

function SessionRow({ session, isNeedy }: { session: Session; isNeedy: boolean }): VNode {
  const app = useApp();
  const { owner, role, status, statusReason } = session;
  const name = shownName(session);
  const isDeleting = app.sessions.isDeleting(session);
  const activity = isDeleting ? null : session.activity;
  const open = (event: MouseEvent): void => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (!isDeleting) openSession(app, session);
  };
  const showNetwork = (): void => {
    app.editingNetwork.value = session;
  };
  const facts = [
    role === "admin" && owner,
    role === "watcher" && "read-only",
    ...(activity ? sourceOf(session, activity) : factsOf(session)),
  ];
  // Why a session has failed or is slow to start matters more than its last message. Why it is paused does not.
  const message = status === "ready" || status === "paused" ? activity?.message : undefined;
  return (
    <li class={isNeedy ? `session-row needy ${activity?.state}` : "session-row"}>
      <a href={hrefOf(routeToActivity(session))} onClick={open}>
        <span class="headline">
          <strong>
            <SessionName session={session} />
          </strong>
          {(status !== "ready" || !activity) && <Status session={session} />}
          {activity && <ActivityStatus activity={activity} />}
        </span>
        <small class="facts">{facts.filter(Boolean).join(" · ")}</small>
        {message && (
          <span class="message" title={message}>
            {message}
          </span>
        )}
        {!message && statusReason && (
          <small>
            <Prose text={withPageAdvice(statusReason)} />
          </small>
        )}
      </a>
      {mayManage(session) && session.fenced && session.activities.some(isRefusal) && (
        <button type="button" class="button" aria-label={`Review the hosts refused to ${name}`} onClick={showNetwork}>
          Review
        </button>
      )}
      {role !== "watcher" && (
        <Menu label={`Actions for ${name}`} items={sessionMenu(app, session)}>
          <p class="menu-note">{name}</p>
          {isDeleting && <p class="menu-note">It is being deleted.</p>}
          {message && <p class="menu-note">{message}</p>}
        </Menu>
      )}
    </li>
  );
}

function factsOf({ createdAt, image, cpus, memoryBytes }: Session): unknown[] {
  return [shortTime(createdAt), image, cpus && `${cpus} CPU`, memoryBytes && formatBytes(memoryBytes)];
}

/** Where the activity comes from, and how many others in the session wait behind it. */
function sourceOf({ activities }: Session, activity: Activity): unknown[] {
  const waiting = activities.slice(1).filter(({ state }) => needsUser(state)).length;
  const source = isJob(activity) ? [`job ${activity.app ?? ""}`] : [activity.terminal, activity.app, activity.kind];
  return [...source, waiting > 0 && `${waiting} more`];
}
