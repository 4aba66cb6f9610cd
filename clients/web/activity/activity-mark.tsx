// Shows an activity's state. Each state has a shape of its own, so that none is told by its colour alone.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Activity, ActivityState } from "#clients/sdk/index.js";
import { formatDuration } from "#lib/base/units.js";
import { useApp } from "../context.js";
import { Icon } from "../ui/icons.js";

const MINUTE_MS = 60_000;

/** Only the shape. Whatever holds it must name the state for a screen reader. */
export function ActivityMark({ state }: { state: ActivityState }): VNode {
  return (
    <span class={`activity ${state}`}>
      <Icon name={state} />
    </span>
  );
}

/** The shape, the state's name, and how long the state has lasted. */
export function ActivityStatus({ activity: { state, since } }: { activity: Activity }): VNode {
  const minutes = useMinutesSince(since);
  return (
    <span class={`activity ${state}`}>
      <Icon name={state} />
      {state} <time dateTime={since}>{minutes === 0 ? "now" : formatDuration(minutes * MINUTE_MS)}</time>
    </span>
  );
}

/** One line for a tooltip, such as "blocked: May I run make?". */
export function describeActivity({ state, message }: Activity): string {
  return message ? `${state}: ${message}` : state;
}

/** Renders the component again at each whole minute, while the page is visible. */
function useMinutesSince(isoTime: string): number {
  const isVisible = useApp().isVisible.value;
  const [ticks, setTicks] = useState(0);
  // The sandbox's clock may be ahead of this one.
  const ageMs = Math.max(0, Date.now() - Date.parse(isoTime));
  useEffect(() => {
    if (!isVisible) return;
    const timer = setTimeout(() => setTicks(ticks + 1), MINUTE_MS - (ageMs % MINUTE_MS));
    return () => clearTimeout(timer);
  }, [isoTime, isVisible, ticks]);
  return Math.floor(ageMs / MINUTE_MS);
}
