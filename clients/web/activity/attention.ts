// Which sessions need the user, in what order, and where a tap on one leads.
import type { Activity, Session } from "#clients/sdk/index.js";
import { byUrgency, needsUser } from "#lib/activity/activity.js";
import type { Route } from "../router.js";

/**
 * The user's own sessions that are blocked, in error or done. The most urgent comes first, and of equals the one that
 * has waited longest. An admin also sees other users' sessions, but those wait for their owners.
 */
export function sessionsNeeding(user: string, sessions: Session[]): Session[] {
  const needy = sessions.flatMap((session) => {
    const { owner, activity } = session;
    if (owner !== user || !activity || !needsUser(activity.state)) return [];
    return [{ session, state: activity.state, since: Date.parse(activity.since) }];
  });
  return needy.sort(byUrgency).map(({ session }) => session);
}

export function isJob(activity: Activity): boolean {
  return activity.kind === "job";
}

/** Whether the network has refused a host that no rule decides. */
export function isRefusal(activity: Activity): boolean {
  return activity.kind === "network";
}

/** The session's jobs that have ended or failed, and whose logs nobody has read since. The most urgent comes first. */
export function unseenJobResults({ activities }: Session): Activity[] {
  return activities.filter((activity) => isJob(activity) && needsUser(activity.state));
}

/**
 * The place in the session that its most urgent activity comes from. A job that is merely running does not count, or a
 * server that runs as a job would keep the user from their terminals.
 */
export function routeToActivity({ id, activity }: Session): Route {
  if (activity && isJob(activity) && needsUser(activity.state))
    return { session: id, jobs: "open", job: activity.app ?? undefined };
  return { session: id, terminal: activity?.terminal ?? undefined };
}
