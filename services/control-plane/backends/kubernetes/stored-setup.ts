// Changes a session's setup Secret.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import type { Api } from "#lib/cluster/api.js";
import { isNewerFormat, newerFormatError, readSecret, secretOf } from "#lib/cluster/objects.js";
import { type Setup, StoredFence } from "../sandboxes.js";
import { annotationOf, setupName } from "./labels.js";
import { ownedBy } from "./manifests.js";
import type { SandboxSet, StatefulSets } from "./stateful-sets.js";

/** Every other field is written back as it was. */
const STORED_SETUP = v.pipe(
  v.string(),
  v.parseJson(),
  v.looseObject({
    env: v.custom<Setup["env"]>((env) => v.is(v.record(v.string(), v.string()), env)),
    fence: v.optional(StoredFence),
  }),
);

/** Fails with "conflict" if the set or the Secret is changed meanwhile. */
export async function changeStoredSetup(
  api: Api,
  sets: StatefulSets,
  set: SandboxSet,
  change: (setup: Pick<Setup, "env" | "fence">) => Partial<Setup>,
): Promise<void> {
  const name = setupName(annotationOf(set, "owner"), annotationOf(set, "requestId"));
  const secretWith = (setup: object) => secretOf(ownedBy(set, name), "setup", JSON.stringify(setup));
  // A session whose Secret has been deleted has no variables, and can be given new ones.
  const secret = (await api.get("secrets", name)) ?? (await api.ensure("secrets", secretWith({ repos: [], env: {} })));
  if (isNewerFormat(secret)) throw newerFormatError(`The Secret ${name}`, secret);
  const setup = v.safeParse(STORED_SETUP, readSecret(secret, "setup"));
  if (!setup.success) {
    throw new NetclodeError(
      "failed",
      `The Secret ${api.namespace}/${name}, which holds the session's variables, is damaged. Ask the operator to mend or delete it.`,
    );
  }
  const { data } = secretWith({ ...setup.output, ...change(setup.output) });
  // The annotation goes first. If it outlived a crash, an older replica would start the session without its variables.
  if (annotationOf(set, "emptySetup")) await sets.change(set, { annotations: { emptySetup: undefined } });
  await api.replace("secrets", { ...secret, data: { ...secret.data, ...data } });
}
