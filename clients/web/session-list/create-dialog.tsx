// The form for a new session. Every field is optional.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CreateOptions } from "#clients/sdk/index.js";
import { NetclodeError } from "#lib/base/errors.js";
import { useApp } from "../context.js";
import { Dialog } from "../ui/dialog.js";
import { Field, type FieldProps } from "../ui/field.js";
import { FormActions, useSubmit } from "../ui/form.js";
import { Problem } from "../ui/notices.js";

const BLANK = { name: "", repos: "", env: "", cpus: "", memory: "", disk: "" };

export function CreateDialog({ onClose }: { onClose(): void }): VNode {
  const { client, sessions, router } = useApp();
  const [form, setForm] = useState(BLANK);
  const bind = (name: keyof typeof BLANK): Pick<FieldProps, "value" | "onChange"> => ({
    value: form[name],
    onChange: (value) => setForm((before) => ({ ...before, [name]: value })),
  });
  const { submit, isBusy, problem } = useSubmit(async () => {
    const session = await client.sessions.create({ ...readForm(form), wait: false });
    sessions.add(session);
    router.go({ session: session.id });
  });
  return (
    <Dialog title="New session" onClose={onClose}>
      <form onSubmit={submit}>
        <Field label="Name" placeholder="Chosen for you if empty" {...bind("name")} />
        <Field label="Repositories to clone" placeholder="Git URLs, one on each line" isMultiline {...bind("repos")} />
        <details>
          <summary>Variables and size</summary>
          <Field label="Variables" placeholder="NAME=value, one on each line" isMultiline {...bind("env")} />
          <div class="field-row">
            <Field label="CPUs" placeholder="2" {...bind("cpus")} />
            <Field label="Memory" placeholder="4G" {...bind("memory")} />
            <Field label="Disk" placeholder="20G" {...bind("disk")} />
          </div>
        </details>
        <Problem text={problem} />
        <FormActions action={isBusy ? "Creating…" : "Create"} isBusy={isBusy} onCancel={onClose} />
      </form>
    </Dialog>
  );
}

function readForm(form: typeof BLANK): CreateOptions {
  const cpus = form.cpus.trim() ? Number(form.cpus.replace(",", ".")) : undefined;
  if (cpus !== undefined && !(cpus > 0 && Number.isFinite(cpus))) {
    throw new NetclodeError("invalid", `"${form.cpus}" is not a number of CPUs. Write it like 2 or 0.5.`);
  }
  return {
    name: form.name.trim() || undefined,
    repos: form.repos
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => line !== ""),
    env: parseVariables(form.env),
    cpus,
    memory: form.memory.trim() || undefined,
    disk: form.disk.trim() || undefined,
  };
}

function parseVariables(text: string): Record<string, string> {
  const variables: [string, string][] = [];
  for (const [index, line] of text.split("\n").entries()) {
    if (line.trim() === "") continue;
    const [, name, value = ""] = /^\s*([^=\s]+)=(.*)$/.exec(line) ?? [];
    if (name === undefined) {
      throw new NetclodeError("invalid", `Line ${index + 1} of the variables is not written as NAME=value.`);
    }
    variables.push([name, value]);
  }
  return Object.fromEntries(variables);
}
