// The defaults that `netclode config` keeps. Each key is also the name of the flag that it stands in for.
import { homedir } from "node:os";
import type { NodeClient } from "#clients/sdk/node/index.js";
import { warn } from "../console/output.js";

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
      // The name of an owner may hold an @ too.
      await client.sessions.get(value.replace(/@[^@/]*$/, ""), { signal });
      return value;
    },
  },
  dotfiles: {
    description: "a folder whose contents are copied into the home",
    async check(value, client, signal) {
      return (await client.readDotfiles(expandHome(value), { signal, onSkip: warn })).folder;
    },
  },
} satisfies Record<string, DefaultKey>;

export type DefaultName = keyof typeof DEFAULT_KEYS;
export type Defaults = Partial<Record<DefaultName, string>>;

export const DEFAULT_NAMES = Object.keys(DEFAULT_KEYS) as DefaultName[];

/** No shell expands the ~ in `--dotfiles=~/dotfiles`, in quotes, or in a file. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}
