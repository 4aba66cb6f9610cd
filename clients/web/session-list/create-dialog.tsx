// The form for a new session, or for a fork of one. Every field is optional.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CreateOptions, Session } from "#clients/sdk/index.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { splitHosts } from "#lib/network/host-patterns.js";
import { type ForkOrigin, type SignedInContext, useApp } from "../context.js";
import { type Fence, FenceFields } from "../network/fence-fields.js";
import { Dialog } from "../ui/dialog.js";
import { Field, type FieldProps } from "../ui/field.js";
import { FormActions, useSubmit } from "../ui/form.js";
import { Problem } from "../ui/notices.js";

const BLANK = { name: "", repos: "", env: "", cpus: "", memory: "", disk: "" };

export function CreateDialog({ fork, onClose }: { fork?: ForkOrigin; onClose(): void }): VNode {
  const app = useApp();
  const { client, sessions, router } = app;
  const [form, setForm] = useState(BLANK);
  const [fence, setFence] = useState<Fence>({ allow: "", secrets: [] });
  const bind = (name: keyof typeof BLANK): Pick<FieldProps, "value" | "onChange"> => ({
    value: form[name],
    onChange: (value) => setForm((before) => ({ ...before, [name]: value })),
  });
  const { submit, isBusy, problem } = useSubmit(async () => {
    const session = await client.sessions.create({ ...readForm(form), ...readFence(fence), fork, wait: false });
    sessions.add(session);
    onClose();
    router.jump({ session: session.id });
    if (fork) void reportOnFork(app, session);
  });
  const action = fork ? "Fork" : "Create";
  return (
    <Dialog title={fork ? `Fork ${fork.session.name}` : "New session"} onClose={onClose}>
      <form onSubmit={submit}>
        <Field label="Name" placeholder="Chosen for you if empty" {...bind("name")} />
        {fork ? (
          <p class="hint">
            The new session gets a copy of the variables, and of the files and tools as they{" "}
            {fork.snapshot ? `were in ${fork.snapshot.name}` : "are now"}. After that the two are independent.
          </p>
        ) : (
          <Field
            label="Repositories to clone"
            placeholder="Git URLs, one on each line"
            isMultiline
            {...bind("repos")}
          />
        )}
        <FenceFields fence={fence} fork={fork} onChange={setFence} />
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
        <FormActions action={isBusy ? "Creating…" : action} isBusy={isBusy} onCancel={onClose} />
      </form>
    </Dialog>
  );
}

/** Says what the fork lacks, or why it failed. A failed fork is deleted, so its own page cannot go on showing that. */
async function reportOnFork({ client, toasts }: SignedInContext, fork: Session): Promise<void> {
  try {
    const { statusReason } = await client.sessions.ready(fork);
    if (statusReason) toasts.info(statusReason);
  } catch (error) {
    if (hasReason(error, "session-failed")) toasts.failUntilDismissed(error.message);
  }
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

function readFence({ allow, secrets }: Fence): CreateOptions {
  return { allow: allow.trim() === "" ? undefined : splitHosts([allow]), secrets };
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
