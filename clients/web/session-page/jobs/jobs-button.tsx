// The button that opens a session's jobs. It is marked while a job has a result that nobody has seen.
import type { VNode } from "preact";
import type { Session } from "#clients/sdk/index.js";
import { ActivityMark } from "../../activity/activity-mark.js";
import { unseenJobResults } from "../../activity/attention.js";
import { useApp } from "../../context.js";
import { Icon } from "../../ui/icons.js";

export function JobsButton({ session }: { session: Session }): VNode {
  const { router } = useApp();
  const state = unseenJobResults(session)[0]?.state;
  return (
    <button
      type="button"
      class="jobs-button"
      aria-label={state && `Jobs, ${state}`}
      onClick={() => router.change({ jobs: "open" })}
    >
      {state ? <ActivityMark state={state} /> : <Icon name="clock" />} Jobs
    </button>
  );
}
