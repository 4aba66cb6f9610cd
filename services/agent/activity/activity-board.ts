// What the sandbox's terminals and jobs are doing, gathered in one place for the control plane.
import { type Activity, byUrgency, MAX_ACTIVITIES } from "#lib/activity/activity.js";
import { Throttle } from "#lib/base/throttle.js";

/** However fast programs change their state, the control plane hears of it no more often than this. */
const PUBLISH_GAP_MS = 50;

export class ActivityBoard {
  private readonly bySource = new Map<string, Activity>();
  private readonly publishing: Throttle;

  /** `publish` gets the whole list after each change. */
  constructor(publish: (activities: Activity[]) => void) {
    this.publishing = new Throttle(PUBLISH_GAP_MS, () => publish(this.list()));
  }

  /** `source` is a key such as "job NAME". Each caller must bound the number of its keys. */
  set(source: string, activity: Activity | undefined): void {
    if (activity) this.bySource.set(source, activity);
    else if (!this.bySource.delete(source)) return;
    this.publishing.request();
  }

  /** Publishes the list even if it is empty. Call it once what an earlier boot left has been restored. */
  announce(): void {
    this.publishing.request();
  }

  /** Every terminal's, and the most urgent of the others. The most urgent comes first. */
  list(): Activity[] {
    const all = [...this.bySource.values()].sort(byUrgency);
    const ofTerminals = all.filter(({ terminal }) => terminal !== "");
    const others = all.filter(({ terminal }) => terminal === "");
    return [...ofTerminals, ...others].slice(0, MAX_ACTIVITIES).sort(byUrgency);
  }
}
