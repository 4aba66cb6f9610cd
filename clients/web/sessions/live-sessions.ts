// The user's sessions, as the control plane pushes them.
import { effect, type ReadonlySignal, signal } from "@preact/signals";
import { hasReason } from "../../../proto/errors.js";
import type { Client, Session } from "../../sdk/index.js";
import { problemOf } from "../ui/problem.js";

export class LiveSessions {
  /** Undefined until the first answer. While offline, the last that was heard. */
  readonly all = signal<Session[] | undefined>(undefined);
  /** Set while the list is not live. */
  readonly problem = signal<string | undefined>(undefined);
  private readonly restarts = signal(0);

  constructor(
    private readonly client: Client,
    private readonly onSignedOut: () => void,
  ) {}

  /** Watches whenever the page is visible. The result stops it. */
  follow(isVisible: ReadonlySignal<boolean>): () => void {
    return effect(() => {
      void this.restarts.value;
      if (!isVisible.value) return;
      const stopped = new AbortController();
      window.addEventListener("online", () => this.retry(), { signal: stopped.signal });
      void this.watch(stopped.signal);
      return () => stopped.abort();
    });
  }

  retry(): void {
    this.restarts.value++;
  }

  /** For a session that was made just now, which the watch may have yet to report. */
  add(session: Session): void {
    const all = this.all.value ?? [];
    if (!all.some(({ id }) => id === session.id)) this.all.value = [...all, session];
  }

  private async watch(signal: AbortSignal): Promise<void> {
    try {
      await this.client.sessions.watch({
        signal,
        onSessions: (sessions) => {
          this.all.value = sessions;
          this.problem.value = undefined;
        },
        onDisconnect: () => {
          this.problem.value = "Offline. Reconnecting…";
        },
      });
    } catch (error) {
      if (hasReason(error, "unauthenticated")) this.onSignedOut();
      else this.problem.value = problemOf(error);
    }
  }
}
