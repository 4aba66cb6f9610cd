// The state of a session, and of the link to the control plane.
import type { VNode } from "preact";
import type { Session } from "../../sdk/index.js";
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
