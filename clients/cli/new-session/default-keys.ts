// The defaults that `netclode config` keeps. Each key is also the name of the flag that it stands in for.

import type { NodeClient } from "#clients/sdk/node/index.js";
import { NetclodeError } from "#lib/base/errors.js";
import { expandHome } from "#lib/host/home-path.js";
import { warn } from "../console/output.js";
import { readAllowed, readSecretNames } from "./fence-flags.js";

interface DefaultKey {
  /** What the value is, for the help. */
  description: string;
  /** Throws if a new session could not use the value. Returns it in the form to store. */
  check(value: string, client: NodeClient, signal: AbortSignal): Promise<string>;
}

export const DEFAULT_KEYS = {
  fork: {
    description: "SESSION[@SNAPSHOT] to start from",
    async check(value, client, signal) {
      const { readForkSource } = await import("#clients/sdk/fork-source.js");
      const { session, snapshot } = readForkSource(value);
      await client.sessions.get(session, { signal });
      if (snapshot) await requireSnapshot(client, session, snapshot, signal);
      return value.trim();
    },
  },
  dotfiles: {
    description: "a folder whose contents are copied into the home",
    async check(value, client, signal) {
      return (await client.readDotfiles(expandHome(value), { signal, onSkip: warn })).folder;
    },
  },
  secret: {
    description: "names of your secrets, with commas between them",
    async check(value, client, signal) {
      const names = readSecretNames([value]);
      const known = (await client.secrets.list({ signal })).map(({ name }) => name);
      const missing = names.find((name) => !known.includes(name));
      if (missing === undefined) return names.join(",");
      throw new NetclodeError(
        "not-found",
        `You have no secret ${missing}. Store it first with \`netclode secrets set\`.`,
      );
    },
  },
  allow: {
    description: "hosts as --allow takes them, with commas between them",
    async check(value) {
      return readAllowed([value]).join(",");
    },
  },
  image: {
    description: "a name from `netclode images`",
    async check(value, client, signal) {
      const name = value.trim().toLowerCase();
      const known = await client.sessions.images({ signal });
      if (known.includes(name)) return name;
      throw new NetclodeError("not-found", `There is no image "${name}". Choose one of ${known.join(", ")}.`);
    },
  },
} satisfies Record<string, DefaultKey>;

export type DefaultName = keyof typeof DEFAULT_KEYS;
export type Defaults = Partial<Record<DefaultName, string>>;

export const DEFAULT_NAMES = Object.keys(DEFAULT_KEYS) as DefaultName[];

async function requireSnapshot(client: NodeClient, session: string, name: string, signal: AbortSignal): Promise<void> {
  const snapshots = await client.snapshots.list(session, { signal });
  if (snapshots.some((snapshot) => snapshot.name.toLowerCase() === name.toLowerCase())) return;
  const message = `Session ${session} has no snapshot "${name}". See \`netclode snapshots list ${session}\`.`;
  throw new NetclodeError("not-found", message);
}
