// Shows a link or a token that the server will not tell again.
import type { VNode } from "preact";
import { useApp } from "../context.js";

export function ShownOnce({ what, secret }: { what: "link" | "token"; secret: string }): VNode {
  const { toasts } = useApp();
  return (
    <div class="shown-once">
      <p class="hint" role="status">
        This is the only time that the {what} is shown.
      </p>
      <output class="detail" aria-label={`New ${what}`}>
        {secret}
      </output>
      <button type="button" class="button" onClick={() => toasts.copy(secret)}>
        Copy {what}
      </button>
    </div>
  );
}
