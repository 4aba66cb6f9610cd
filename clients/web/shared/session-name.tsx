// A session's name, which for a shared one is OWNER/NAME. Where there is no room for both, the owner is cut.
import type { VNode } from "preact";
import type { Session } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";

export function SessionName({ session }: { session: Session }): VNode {
  if (mayManage(session)) return <>{session.name}</>;
  return (
    <span class="shared-name">
      <span>{session.owner}</span>
      <span>/{session.name}</span>
    </span>
  );
}
