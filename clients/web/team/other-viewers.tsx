// Says who else is attached to a terminal. It floats, since taking up room would resize the terminal.
import type { VNode } from "preact";
import type { Viewer } from "#clients/sdk/index.js";
import { describeViewers } from "#clients/sdk/viewer.js";

export function OtherViewers({ others }: { others: Viewer[] }): VNode | null {
  if (others.length === 0) return null;
  return (
    <p class="chip others" role="status">
      Also here: {describeViewers(others)}
    </p>
  );
}
