// The form for a new snapshot.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { useApp } from "../context.js";
import { Dialog } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { FormActions } from "../ui/form.js";

export function TakeDialog({ session, onClose }: { session: Session; onClose(): void }): VNode {
  const { snapshotTasks } = useApp();
  const [name, setName] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    onClose();
    void snapshotTasks.take(session, name.trim() || undefined);
  };
  return (
    <Dialog title="New snapshot" onClose={onClose}>
      <form onSubmit={submit}>
        <Field label="Name" placeholder="Chosen for you if empty" value={name} onChange={setName} />
        <p class="hint">It records the whole home of {session.name}, and stays until you delete it.</p>
        <FormActions action="Take" onCancel={onClose} />
      </form>
    </Dialog>
  );
}
