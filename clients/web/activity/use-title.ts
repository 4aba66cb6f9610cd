// Keeps the document's title and the app's badge up to date, on every screen behind the sign-in.
import { useEffect } from "preact/hooks";
import { useApp } from "../context.js";
import { sessionsNeeding } from "./attention.js";
import { setBadge } from "./badge.js";

const APP_NAME = "netclode";

/** The title is such as "(2) api · netclode", where 2 is the number of sessions that need the user. */
export function useTitle(sessionName?: string): void {
  const { sessions, user } = useApp();
  const all = sessions.all.value;
  const count = all && sessionsNeeding(user, all).length;
  useEffect(() => {
    const title = sessionName ? `${sessionName} · ${APP_NAME}` : APP_NAME;
    document.title = count ? `(${count}) ${title}` : title;
  }, [count, sessionName]);
  // A push may have changed the badge while the page was hidden, so each new list sets it again. Until the first list
  // has come, it stays as it is.
  useEffect(() => {
    if (count !== undefined) void setBadge(count);
  }, [all]);
}

/** For the sign-in page, which must keep no trace of the last user's sessions. */
export function useSignedOutTitle(): void {
  useEffect(() => {
    document.title = APP_NAME;
    void setBadge(0);
  }, []);
}
