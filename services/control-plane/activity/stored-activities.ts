// Each session's activities, as the leader last stored them. Every replica reads them from memory.
import * as v from "valibot";
import { type Activity, byUrgency, isResult } from "#lib/activity/activity.js";
import { StoredActivity } from "#lib/activity/stored-activity.js";
import type { Records, RecordType } from "#lib/records/records.js";
import { openDisposable, type RecordStore } from "../backends/records.js";
import { isRunning, type Sandbox } from "../backends/sandboxes.js";

export interface ActivityRecord {
  /** The session's id. A session that has never had an activity has no record. */
  id: string;
  /** The boot of the agent that reported these. */
  boot: string;
  activities: Activity[];
}

const ACTIVITY_RECORDS: RecordType<ActivityRecord> = {
  name: "activity",
  version: 1,
  schema: v.object({ id: v.string(), boot: v.string(), activities: v.array(StoredActivity) }),
};

export class StoredActivities {
  private constructor(readonly records: Records<ActivityRecord>) {}

  static async open(store: RecordStore): Promise<StoredActivities> {
    const whyHarmless = "Each agent tells its activities again when it runs.";
    return new StoredActivities(await openDisposable(store, ACTIVITY_RECORDS, whyHarmless));
  }

  /** Most urgent first. Once the agent that reported them has gone, only the results still hold. */
  of(sandbox: Sandbox): Activity[] {
    const record = this.records.get(sandbox.id);
    if (!record) return [];
    const isCurrent = isRunning(sandbox) && sandbox.state.boot === record.boot;
    return isCurrent ? record.activities : record.activities.flatMap(withoutAgent).sort(byUrgency);
  }

  /** Calls `listener` with the id of each session whose record changes. The result unsubscribes. */
  watch(listener: (id: string) => void): () => void {
    return this.records.watch((id) => listener(id));
  }

  /** Writes nothing if that would change nothing. */
  async write(record: ActivityRecord): Promise<void> {
    const stored = this.records.get(record.id);
    const areBothEmpty = record.activities.length === 0 && !stored?.activities.length;
    if (areBothEmpty || JSON.stringify(stored) === JSON.stringify(record)) return;
    const updated = stored && (await this.records.update(record.id, () => record));
    if (updated) return;
    await this.records.add(record);
    // An earlier leader may have added one that this replica had not heard of. That one has then stayed.
    const isStored = JSON.stringify(this.records.get(record.id)) === JSON.stringify(record);
    if (!isStored) await this.records.update(record.id, () => record);
  }
}

/** What is left of an activity once its agent has gone. The next agent will say the same of a job that was running. */
function withoutAgent(activity: Activity): Activity[] {
  const { state, kind, app } = activity;
  if (kind === "job" && state === "working")
    return [{ ...activity, state: "error", message: `Job ${app} was interrupted` }];
  return isResult(state) ? [activity] : [];
}
