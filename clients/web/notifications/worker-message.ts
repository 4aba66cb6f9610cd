// What the service worker tells an open page.

/** What a notification is about. A test names no session, and a job no terminal. */
export interface Place {
  sessionId: string | null;
  terminal: string | null;
}

export type WorkerMessage = { kind: "open"; place: Place } | { kind: "subscription-changed" };
