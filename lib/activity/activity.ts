// What the program in a terminal, or a job, is doing, and which of several matters most.

/** Most urgent first. */
export const ACTIVITY_STATES = ["blocked", "error", "done", "working", "idle"] as const;
export type ActivityState = (typeof ACTIVITY_STATES)[number];

/** The states in which a session needs its user. */
export const NEEDY_STATES: readonly ActivityState[] = ["blocked", "error", "done"];

/** About what a phone's notification shows. */
export const MAX_MESSAGE_LENGTH = 300;
/** One for each terminal that a session may have, and four more. */
export const MAX_ACTIVITIES = 20;

/** An empty text stands for none. */
export interface Activity {
  state: ActivityState;
  /** Why it is blocked: "permission", "question", "auth" or "network". For a job, "job". */
  kind: string;
  message: string;
  /** The program's name, or the job's. */
  app: string;
  terminal: string;
  /** When this state began, in milliseconds since the epoch. */
  since: number;
  /** Set once the user is to be told. The control plane sends one notification for each id. */
  noticeId: string;
}

export function needsUser(state: ActivityState): boolean {
  return NEEDY_STATES.includes(state);
}

/** Whether the state is the outcome of something that has ended. Such a state lasts until the user has seen it. */
export function isResult(state: ActivityState): boolean {
  return state === "done" || state === "error";
}

/** Zero for the most urgent state. */
export function rankOf(state: ActivityState): number {
  return ACTIVITY_STATES.indexOf(state);
}

/** Sorts the most urgent first, and of equals the oldest. */
export function byUrgency(a: Pick<Activity, "state" | "since">, b: Pick<Activity, "state" | "since">): number {
  return rankOf(a.state) - rankOf(b.state) || a.since - b.since;
}
