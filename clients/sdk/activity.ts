// The Activity type, which sessions and terminals both have.
import type { ActivityState, Activity as InternalActivity } from "#lib/activity/activity.js";
import { activitiesFromMessages, activityFromMessage } from "#lib/activity/activity-message.js";
import type { Activity as ActivityMessage } from "#proto/netclode/v1/activity_pb.js";

export type { ActivityState };

/** What the program in a terminal, or a job, is doing. The sandbox chooses its texts, so show them as plain text. */
export interface Activity {
  /** Most urgent first: "blocked", "error", "done", "working" or "idle". */
  state: ActivityState;
  /** Why it is blocked: "permission", "question", "auth", or "network" for a refused host. For a job, "job". Otherwise null. */
  kind: string | null;
  /** One line without control characters. It may be empty. */
  message: string;
  /** The program's name, or the job's, or null if it is not known. */
  app: string | null;
  /** Null for a job, for a refused host, and for a message from a program that has no terminal. */
  terminal: string | null;
  /** When this state began. */
  since: string;
}

/** @internal */
export function toActivity(message: ActivityMessage | undefined): Activity | null {
  const activity = message && activityFromMessage(message);
  return activity ? toJson(activity) : null;
}

/** @internal */
export function toActivities(messages: ActivityMessage[]): Activity[] {
  return activitiesFromMessages(messages).map(toJson);
}

function toJson({ state, kind, message, app, terminal, since }: InternalActivity): Activity {
  return {
    state,
    kind: kind || null,
    message,
    app: app || null,
    terminal: terminal || null,
    since: new Date(since).toISOString(),
  };
}
