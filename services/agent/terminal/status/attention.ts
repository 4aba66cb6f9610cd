// Makes an activity of a status. It knows since when the status has held, and whether the user is to be notified.
import { type Activity, MAX_MESSAGE_LENGTH, needsUser } from "#lib/activity/activity.js";
import { printable } from "#lib/base/printable.js";
import { randomId } from "#lib/host/random-id.js";
import type { Status } from "./status.js";

/**
 * A window keeps the focus when its user walks away, and some terminals never report losing it. So a viewer that has
 * given no sign of life for this long no longer holds a notification back.
 */
export const PRESENCE_MS = 2 * 60_000;

/** One unbroken stretch of a state. The user is notified of it at most once. */
interface Episode {
  status: Status;
  since: number;
  /** Made when it is first needed. */
  noticeId?: string | undefined;
}

export class Attention {
  activity: Activity | undefined;
  private episode: Episode | undefined;
  private lastLookAt = 0;
  private timer: NodeJS.Timeout | undefined;

  /** `terminal` is empty for the session as a whole. `onChange` is called when `activity` has changed. */
  constructor(
    private readonly terminal: string,
    private readonly hasFocusedViewer: () => boolean,
    private readonly onChange: (activity: Activity | undefined) => void,
  ) {}

  setStatus(status: Status | undefined): void {
    const { episode } = this;
    if (!status && !episode) return;
    if (status && episode && continues(episode.status, status)) episode.status = status;
    else this.episode = status && { status, since: Date.now() };
    this.update();
  }

  /** Carries on with an activity from before a pause, so that it is neither younger nor notified again. */
  restore(activity: Activity): void {
    this.episode = { status: activity, since: activity.since, noticeId: activity.noticeId || undefined };
    this.update();
  }

  /** Has the next status count as new, even if it is the same as the last. */
  endEpisode(): void {
    this.episode = undefined;
  }

  noteLook(): void {
    this.lastLookAt = Date.now();
  }

  /** Call this when a viewer has come, gone, or gained or lost the focus. */
  update(): void {
    clearTimeout(this.timer);
    const activity = this.episode && this.describe(this.episode);
    if (JSON.stringify(activity) === JSON.stringify(this.activity)) return;
    this.activity = activity;
    this.onChange(activity);
  }

  private describe(episode: Episode): Activity {
    const { state, kind, message, app } = episode.status;
    const waitMs = this.hasFocusedViewer() ? Math.max(episode.since, this.lastLookAt) + PRESENCE_MS - Date.now() : 0;
    let noticeId = "";
    if (needsUser(state) && waitMs > 0) {
      this.timer = setTimeout(() => this.update(), waitMs).unref();
    } else if (needsUser(state)) {
      episode.noticeId ??= randomId();
      noticeId = episode.noticeId;
    }
    const { terminal } = this;
    return {
      state,
      kind,
      message: printable(message, MAX_MESSAGE_LENGTH),
      app,
      terminal,
      since: episode.since,
      noticeId,
    };
  }
}

/** A working program's message changes as it goes. In a state that needs the user, a new message is a new matter. */
function continues(before: Status, after: Status): boolean {
  if (before.state !== after.state) return false;
  return !needsUser(after.state) || (before.kind === after.kind && before.message === after.message);
}
