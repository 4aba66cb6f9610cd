// Shows a session's status, and a banner while the sessions' statuses cannot be kept up to date.
import type { VNode } from "preact";
import type { Session } from "#clients/sdk/index.js";
import { useApp } from "../context.js";

export function Status({ session: { status } }: { session: Session }): VNode {
  return <span class={`status ${status}`}>{status}</span>;
}

export function OfflineBanner(): VNode | null {
  const { sessions } = useApp();
  if (!sessions.problem.value) return null;
  return (
    <div class="banner" role="alert">
      <span>{sessions.problem.value}</span>
      <button type="button" onClick={() => sessions.retry()}>
        Retry now
      </button>
    </div>
  );
}
