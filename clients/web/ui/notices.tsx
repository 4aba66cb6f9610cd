// How the page says that something is loading, empty or wrong.
import type { ComponentChildren, VNode } from "preact";

/** Shows the `backticked` parts of `text` as code. Nothing in it is read as HTML. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

/** Says why something failed. It shows nothing without a text. */
export function Problem({ text }: { text: string | undefined }): VNode | null {
  if (!text) return null;
  return (
    <p class="problem" role="alert">
      <Prose text={text} />
    </p>
  );
}

export function Loading({ text }: { text: string }): VNode {
  return (
    <p class="loading" role="status">
      <span class="spinner" />
      {text}
    </p>
  );
}

/** Fills a view that has nothing else to show. Its children are buttons for what the user can do next. */
export function Placeholder(props: { title: string; text?: string; children?: ComponentChildren }): VNode {
  return (
    <div class="placeholder">
      <div role="status">
        <h2>{props.title}</h2>
        {props.text && (
          <p>
            <Prose text={props.text} />
          </p>
        )}
      </div>
      <div class="actions">{props.children}</div>
    </div>
  );
}
