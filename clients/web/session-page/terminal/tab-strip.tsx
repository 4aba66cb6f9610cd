// The tabs of a session's named terminals.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Activity } from "#clients/sdk/index.js";
import { ActivityMark, describeActivity } from "../../activity/activity-mark.js";
import { type SignedInContext, useApp } from "../../context.js";
import { Dialog } from "../../ui/dialog.js";
import { Field } from "../../ui/field.js";
import { FormActions } from "../../ui/form.js";
import { IconButton } from "../../ui/icons.js";
import { moveFocus } from "../../ui/move-focus.js";
import type { Tab, TerminalTabs } from "./terminal-tabs.js";

export async function askToClose(
  { questions, toasts }: SignedInContext,
  tabs: TerminalTabs,
  name: string,
): Promise<void> {
  const isStarted = tabs.all.value.find((tab) => tab.name === name)?.isStarted ?? true;
  const text = isStarted
    ? "Its shell and everything that it started will end. To leave them running, just leave the page."
    : "It has not been started since the pause. Its earlier screen will be forgotten.";
  if (await questions.ask({ title: `Close ${name}?`, text, action: "Close terminal", isDangerous: true })) {
    await tabs.close(name).catch((error: unknown) => toasts.fail(error));
  }
}

export interface TabStripProps {
  tabs: TerminalTabs;
  activities: Activity[];
  /** Called when the user presses the tab that is already shown. */
  onReturn(): void;
  /** Buttons for the far end of the strip. */
  children?: ComponentChildren;
}

export function TabStrip({ tabs, activities, onReturn, children }: TabStripProps): VNode {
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
        {tabs.all.value.map((tab) => {
          const { name } = tab;
          const activity = activities.find(({ terminal }) => terminal === name);
          return (
            <div key={name} class={name === active ? "tab active" : "tab"} role="presentation">
              <TabButton tab={tab} activity={activity} isSelected={name === active} onClick={() => select(name)} />
              {(name === active || !tab.isStarted) && (
                <IconButton icon="close" label={`Close ${name}`} onClick={() => askToClose(app, tabs, name)} />
              )}
            </div>
          );
        })}
      </div>
      <IconButton icon="plus" label="New terminal" onClick={() => setNaming(true)} />
      {children}
      {isNaming && <NameDialog tabs={tabs} onClose={() => setNaming(false)} />}
    </nav>
  );
}

function TabButton(props: { tab: Tab; activity: Activity | undefined; isSelected: boolean; onClick(): void }): VNode {
  const { name, isStarted } = props.tab;
  // An idle program is the usual thing, and needs no mark.
  const activity = props.activity?.state === "idle" ? undefined : props.activity;
  const remark = isStarted ? undefined : "not started";
  const state = activity?.state ?? remark;
  return (
    <button
      type="button"
      role="tab"
      class={isStarted ? undefined : "not-started"}
      aria-selected={props.isSelected}
      aria-label={state && `${name}, ${state}`}
      title={activity ? describeActivity(activity) : remark}
      onClick={props.onClick}
    >
      {activity && <ActivityMark state={activity.state} />}
      <span class="name">{name}</span>
    </button>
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
        <FormActions action="Open" onCancel={onClose} />
      </form>
    </Dialog>
  );
}
