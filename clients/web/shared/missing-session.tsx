// Stands in for a session that the route names, and that is not in the list.
import type { VNode } from "preact";
import { useApp } from "../context.js";
import { Loading, Placeholder } from "../ui/notices.js";

export function MissingSession(): VNode {
  const { router, sessions } = useApp();
  if (!sessions.all.value) return <Loading text="Loading the session…" />;
  return (
    <Placeholder title="No such session" text="It was deleted, or is not shared with you.">
      <button type="button" class="button" onClick={() => router.go({})}>
        See all sessions
      </button>
    </Placeholder>
  );
}
