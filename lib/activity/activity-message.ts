// Converts activities to and from the protocol's messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { printable } from "#lib/base/printable.js";
import { MAX_TIME_MS } from "#proto/limits.js";
import {
  type Activity as ActivityMessage,
  type ActivitySchema,
  ActivityState,
} from "#proto/netclode/v1/activity_pb.js";
import { ACTIVITY_STATES, type Activity, byUrgency, MAX_ACTIVITIES, MAX_MESSAGE_LENGTH } from "./activity.js";

/** Room for the name of a terminal or a job, in which a letter may take two UTF-16 units. */
const MAX_NAME_LENGTH = 128;
const MAX_WORD_LENGTH = 32;

const STATES: Readonly<Record<Activity["state"], ActivityState>> = {
  blocked: ActivityState.BLOCKED,
  error: ActivityState.ERROR,
  done: ActivityState.DONE,
  working: ActivityState.WORKING,
  idle: ActivityState.IDLE,
};

export function activityToMessage(activity: Activity): MessageInitShape<typeof ActivitySchema> {
  return { ...activity, state: STATES[activity.state], since: timestampFromMs(activity.since) };
}

/** The message may come from a sandbox, so each text is bounded and made printable. Undefined for an unknown state. */
export function activityFromMessage(message: ActivityMessage): Activity | undefined {
  const state = ACTIVITY_STATES.find((known) => STATES[known] === message.state);
  if (!state) return undefined;
  const since = message.since ? timestampMs(message.since) : 0;
  return {
    state,
    kind: printable(message.kind, MAX_WORD_LENGTH),
    message: printable(message.message, MAX_MESSAGE_LENGTH),
    app: printable(message.app, MAX_NAME_LENGTH),
    terminal: printable(message.terminal, MAX_NAME_LENGTH),
    since: Math.min(Math.max(0, since), MAX_TIME_MS),
    noticeId: printable(message.noticeId, MAX_WORD_LENGTH),
  };
}

/** Like `activityFromMessage`, and bounds their number too. The most urgent comes first. */
export function activitiesFromMessages(messages: ActivityMessage[]): Activity[] {
  const known = messages.slice(0, MAX_ACTIVITIES).flatMap((message) => activityFromMessage(message) ?? []);
  return known.sort(byUrgency);
}
