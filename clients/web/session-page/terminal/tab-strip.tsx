// The tabs of a session's named terminals.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type SignedInContext, useApp } from "../../context.js";
import { Dialog } from "../../ui/dialog.js";
import { Field } from "../../ui/field.js";
import { IconButton } from "../../ui/icons.js";
import { moveFocus } from "../../ui/move-focus.js";
import type { TerminalTabs } from "./terminal-tabs.js";

export async function askToClose(
  { questions, toasts }: SignedInContext,
  tabs: TerminalTabs,
  name: string,
): Promise<void> {
  const text = "Its shell and everything that it started will end. To leave them running, just leave the page.";
  if (await questions.ask({ title: `Close ${name}?`, text, action: "Close terminal", isDangerous: true })) {
    await tabs.close(name).catch((error: unknown) => toasts.fail(error));
  }
}

/** `onReturn` is called when the user presses the tab that is already shown. */
export function TabStrip({ tabs, onReturn }: { tabs: TerminalTabs; onReturn(): void }): VNode {
  const app = useApp();
  const [isNaming, setNaming] = useState(false);
  const list = useRef<HTMLDivElement>(null);
  const active = tabs.active.value;
  useEffect(() => {
    list.current?.querySelector(".active")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [active]);
  const select = (name: string): void => {
    if (name === active) onReturn();
    else tabs.show(name);
  };
  return (
    <nav class="tab-strip" aria-label="Terminals">
      <div ref={list} role="tablist" onKeyDown={(event) => moveFocus(event, "[role=tab]", "horizontal")}>
        {tabs.all.value.map(({ name }) => (
          <div key={name} class={name === active ? "tab active" : "tab"} role="presentation">
            <button type="button" role="tab" aria-selected={name === active} onClick={() => select(name)}>
              {name}
            </button>
            {name === active && (
              <IconButton icon="close" label={`Close ${name}`} onClick={() => askToClose(app, tabs, name)} />
            )}
          </div>
        ))}
      </div>
      <IconButton icon="plus" label="New terminal" onClick={() => setNaming(true)} />
      {isNaming && <NameDialog tabs={tabs} onClose={() => setNaming(false)} />}
    </nav>
  );
}

function NameDialog({ tabs, onClose }: { tabs: TerminalTabs; onClose(): void }): VNode {
  const [name, setName] = useState("");
  const suggestion = tabs.freeName("shell");
  const submit = (event: Event): void => {
    event.preventDefault();
    onClose();
    tabs.show(name.trim() || suggestion);
  };
  return (
    <Dialog title="New terminal" onClose={onClose}>
      <form onSubmit={submit}>
        <Field label="Name" placeholder={suggestion} value={name} onChange={setName} />
        <div class="actions">
          <button type="button" class="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="button primary">
            Open
          </button>
        </div>
      </form>
    </Dialog>
  );
}
