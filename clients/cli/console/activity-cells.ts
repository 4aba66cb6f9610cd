// How tables show an activity.
import type { Activity, ActivityState } from "#clients/sdk/api.js";
import { formatDuration } from "#lib/base/units.js";
import type { Cell, Colour } from "./output.js";

const COLOURS: Readonly<Record<ActivityState, Colour | undefined>> = {
  blocked: "yellow",
  error: "red",
  done: "green",
  working: undefined,
  idle: "dim",
};

/** How long ago `time` was, and at least a second, since the two clocks may differ. */
export function ageOf(time: string): string {
  return formatDuration(Math.max(1000, Date.now() - Date.parse(time)));
}

/** The state, and for how long it has held, such as "blocked 2m10s". */
export function stateCell(activity: Activity | null): Cell {
  return activity ? { text: `${activity.state} ${ageOf(activity.since)}`, colour: COLOURS[activity.state] } : "";
}

/** The message, or else what is known of the program. */
export function activityText({ state, kind, message, app }: Activity): string {
  if (message) return message;
  return state === "blocked" && kind
    ? `${app ?? "A program"} waits for ${kind === "question" ? "an answer" : kind}`
    : (app ?? "");
}
