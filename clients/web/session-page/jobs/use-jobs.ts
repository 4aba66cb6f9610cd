// A session's jobs, loaded again whenever there is a sign that they have changed.
import { useEffect } from "preact/hooks";
import type { Job, Session } from "#clients/sdk/index.js";
import { isJob } from "../../activity/attention.js";
import { useApp } from "../../context.js";
import { type Reloaded, useReloaded } from "../../ui/use-loaded.js";

/** The list is loaded this long after a run was due, and so no more often if the two clocks disagree. */
const AFTER_DUE_MS = 2_000;
/** A longer wait is cut into parts, since a timer cannot wait for a month. */
const MAX_WAIT_MS = 3_600_000;

/** `warnings` are about stored jobs that cannot be read. */
export function useJobs(session: Session): Reloaded<{ jobs: Job[]; warnings: string[] }> {
  const app = useApp();
  const isVisible = app.isVisible.value;
  const loaded = useReloaded(
    async (signal) => {
      const warnings: string[] = [];
      const onWarning = (text: string): void => void warnings.push(text);
      return { jobs: await app.client.jobs.list(session.id, { keepPaused: true, onWarning, signal }), warnings };
    },
    [JSON.stringify(session.activities.filter(isJob))],
  );
  useEffect(() => {
    const dueTimes = (loaded.value?.jobs ?? []).flatMap(({ nextAt }) => (nextAt ? Date.parse(nextAt) : []));
    if (!isVisible || dueTimes.length === 0) return;
    const untilDueMs = Math.max(0, Math.min(...dueTimes) - Date.now());
    const timer = setTimeout(loaded.reload, Math.min(untilDueMs + AFTER_DUE_MS, MAX_WAIT_MS));
    return () => clearTimeout(timer);
  }, [loaded.value, isVisible]);
  return loaded;
}
