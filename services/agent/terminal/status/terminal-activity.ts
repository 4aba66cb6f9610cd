// Joins a terminal's status to its viewers: they are told of it, and their looking at the terminal clears a result.
import type { Activity } from "#lib/activity/activity.js";
import { Throttle } from "#lib/base/throttle.js";
import { type Client, type ClientRegistry, isLooking } from "../viewers/client-registry.js";
import { Attention, PRESENCE_MS } from "./attention.js";
import type { CommandSource } from "./command-timer.js";
import { StatusTracker } from "./status-tracker.js";

/** However fast a program changes its state, viewers hear of it no more often than this. */
const ANNOUNCE_GAP_MS = 50;

export interface ActivityListener {
  changed(activity: Activity | undefined): void;
  /** A viewer has looked at the terminal, or input has been sent to it. */
  looked(): void;
  /** A viewer has come, gone, or gained or lost the focus. */
  focusChanged(): void;
}

export class TerminalActivity {
  readonly tracker: StatusTracker;
  private readonly attention: Attention;
  private isSilenced = false;
  private readonly announcing = new Throttle(ANNOUNCE_GAP_MS, () => {
    // The output that caused the change goes out first.
    queueMicrotask(() => {
      for (const client of this.clients.attached) this.announceTo(client);
    });
  });

  constructor(
    name: string,
    source: CommandSource,
    private readonly clients: ClientRegistry,
    private readonly listener: ActivityListener,
  ) {
    this.tracker = new StatusTracker(source, () => {
      if (!this.isSilenced) this.attention.setStatus(this.tracker.status);
    });
    this.attention = new Attention(
      name,
      () => clients.hasFocus,
      (activity) => {
        listener.changed(activity);
        this.announcing.request();
      },
    );
  }

  get current(): Activity | undefined {
    return this.attention.activity;
  }

  /** Marks the terminal as done. Each call counts as news. */
  notify(message: string): void {
    if (this.current?.state === "done") this.attention.endEpisode();
    this.tracker.tell({ state: "done", kind: "", message, app: "" });
  }

  /** Carries on with a result from before a pause. */
  restore(activity: Activity): void {
    this.attention.restore(activity);
    this.tracker.keepResult(activity);
  }

  /** Drops the activity for good. The user is closing the terminal, so how its programs end is no news. */
  silence(): void {
    this.isSilenced = true;
    this.attention.setStatus(undefined);
  }

  /** `client` is unset for the input of a caller that is not attached. */
  noteInput(keys: Uint8Array, client?: Client): void {
    this.tracker.noteInput(keys, client ? "viewer" : "send");
    this.look(client);
  }

  /** `isUsersAct` is false for an automatic reconnect, which does not show that anyone is there. */
  noteAttach(client: Client, isUsersAct: boolean): void {
    if (isUsersAct && isLooking(client)) this.look(client);
    this.updateFocus();
  }

  /** A viewer that returns may remember an activity that has since gone. */
  noteStart(client: Client, isReconnect: boolean): void {
    if (this.current || isReconnect) this.announceTo(client);
  }

  /** Call this after `client.hasFocus` has changed. */
  noteFocus(client: Client): void {
    // A screen that locks itself takes the focus away too, but only long after its user has left.
    const wasJustHere = Date.now() - client.lastLookAt < PRESENCE_MS;
    if (!client.isReadOnly && (client.hasFocus || wasJustHere)) this.look(client);
    this.updateFocus();
  }

  /** Call this before the client is removed, and `updateFocus` after. */
  noteDetach(client: Client): void {
    if (isLooking(client)) this.look(client);
  }

  updateFocus(): void {
    this.attention.update();
    this.listener.focusChanged();
  }

  /** Counts every result so far as seen. */
  private look(client: Client | undefined): void {
    if (client) client.lastLookAt = Date.now();
    this.attention.noteLook();
    this.tracker.markResultsSeen();
    this.listener.looked();
  }

  private announceTo({ viewer }: Client): void {
    if (viewer && !viewer.hasStopped) viewer.sink.activity(this.current, !this.tracker.reports.isEmpty);
  }
}
