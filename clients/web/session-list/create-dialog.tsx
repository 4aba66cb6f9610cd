// The form for a new session, or for a fork of one. Every field is optional.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { CreateOptions } from "#clients/sdk/index.js";
import { NetclodeError } from "#lib/base/errors.js";
import { splitHosts } from "#lib/network/host-patterns.js";
import { DEFAULT_IMAGE } from "#proto/limits.js";
import { type ForkOrigin, useApp } from "../context.js";
import { type Fence, FenceFields } from "../network/fence-fields.js";
import { Dialog } from "../ui/dialog.js";
import { Field, type FieldProps } from "../ui/field.js";
import { FormActions, useRepeatableRequest, useSubmit } from "../ui/form.js";
import { Problem } from "../ui/notices.js";
import { Select } from "../ui/select.js";
import { useLoaded } from "../ui/use-loaded.js";
import { DotenvField, readVariables } from "../variables/dotenv-field.js";
import { reportFailedFork, undoCreate } from "./after-create.js";

const BLANK = { name: "", repos: "", env: "", image: "", cpus: "", memory: "", disk: "" };

export function CreateDialog({ fork, onClose }: { fork?: ForkOrigin; onClose(): void }): VNode {
  const app = useApp();
  const { client, sessions, router } = app;
  const [form, setForm] = useState(BLANK);
  const [fence, setFence] = useState<Fence>({ allow: "", secrets: [] });
  const bind = (name: keyof typeof BLANK): Pick<FieldProps, "value" | "onChange"> => ({
    value: form[name],
    onChange: (value) => setForm((before) => ({ ...before, [name]: value })),
  });
  const { value: server } = useLoaded((signal) => client.tokens.current({ signal }), []);
  const { value: images = [] } = useLoaded((signal) => client.sessions.images({ signal }), []);
  const request = useRepeatableRequest("session");
  const firstSentAt = useRef(0);
  const { submit, isBusy, problem } = useSubmit(async (_event, closed) => {
    const options = { ...readForm(form), ...readFence(fence), fork, wait: false };
    if (!request.isUnanswered) firstSentAt.current = Date.now();
    // Cancel does not abort the call, because only its answer names the session that has to be deleted.
    const session = await request.send((requestId) => client.sessions.create({ ...options, requestId }));
    if (closed.aborted) {
      await undoCreate(app, session, firstSentAt.current);
      return;
    }
    sessions.add(session);
    onClose();
    router.jump({ session: session.id });
    if (fork) void reportFailedFork(app, session);
  });
  const offersSize = server?.serverIgnoresSizes === false;
  const action = fork ? "Fork" : "Create";
  return (
    <Dialog title={fork ? `Fork ${fork.session.name}` : "New session"} onClose={onClose}>
      <form onSubmit={submit}>
        <fieldset class="fields" disabled={request.isUnanswered}>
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
          {images.length > 1 && (
            <Select
              label="Image"
              options={images.map((name) => [name, name])}
              value={form.image || (fork?.session.image ?? DEFAULT_IMAGE)}
              onChange={bind("image").onChange}
            />
          )}
          <FenceFields fence={fence} fork={fork} onChange={setFence} />
          <details>
            <summary>{offersSize ? "Variables and size" : "Variables"}</summary>
            <DotenvField label="Variables" {...bind("env")} />
            {offersSize && (
              <div class="field-row">
                <Field label="CPUs" placeholder="2" {...bind("cpus")} />
                <Field label="Memory" placeholder="4G" {...bind("memory")} />
                {!server.serverIgnoresDisk && <Field label="Disk" placeholder="20G" {...bind("disk")} />}
              </div>
            )}
          </details>
        </fieldset>
        <Problem text={problem} />
        {request.isUnanswered && <p class="hint">Trying again from this form makes no second one.</p>}
        <FormActions action={isBusy ? "Creating…" : action} isBusy={isBusy} onCancel={onClose} />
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
    env: readVariables(form.env),
    image: form.image || undefined,
    cpus,
    memory: form.memory.trim() || undefined,
    disk: form.disk.trim() || undefined,
  };
}

function readFence({ allow, secrets }: Fence): CreateOptions {
  return { allow: allow.trim() === "" ? undefined : splitHosts([allow]), secrets };
}
