// The button in a session's header that shows when other sessions need the user, and leads to the most urgent one.
import type { VNode } from "preact";
import { useApp } from "../context.js";
import { openSession } from "../shared/session-actions.js";
import { ActivityMark, describeActivity } from "./activity-mark.js";
import { sessionsNeeding } from "./attention.js";

export function NextSession({ currentId }: { currentId: string | undefined }): VNode | null {
  const app = useApp();
  const others = sessionsNeeding(app.user, app.sessions.all.value ?? []).filter(({ id }) => id !== currentId);
  const [next] = others;
  if (!next?.activity) return null;
  const more = others.length - 1;
  const label = more > 0 ? `${next.name} and ${more} more need you` : `${next.name} needs you`;
  return (
    <button
      type="button"
      class="next-session"
      aria-label={label}
      title={`${next.name}, ${describeActivity(next.activity)}`}
      onClick={() => openSession(app, next)}
    >
      <ActivityMark state={next.activity.state} />
      <span class="name">{next.name}</span>
      {more > 0 && <span class="more">+{more}</span>}
      <span class="count">{others.length}</span>
    </button>
  );
}
