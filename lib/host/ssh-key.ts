// The Ed25519 keys of ssh's two ends, which ssh-keygen makes.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { hasCode, messageOf, NetclodeError } from "../base/errors.js";

/** Lets nothing else through, since the key becomes a line of authorized_keys or known_hosts. */
export function checkedPublicKey(text: string): string {
  const key = /^ssh-ed25519 [A-Za-z0-9+/]{68}(?=\s|$)/.exec(text)?.[0];
  if (!key) throw new NetclodeError("invalid", "The ssh key is not an Ed25519 public key.");
  return key;
}

/** Returns the public half of the private key at `path`, which it makes if there is none. */
export async function ensureKey(path: string): Promise<string> {
  const keygen = async (...args: string[]): Promise<string> => (await promisify(execFile)("ssh-keygen", args)).stdout;
  const draft = `${path}.${randomUUID()}`;
  try {
    if (!existsSync(path)) {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      try {
        await keygen("-q", "-t", "ed25519", "-N", "", "-C", "netclode", "-f", draft);
        // Of two first connections, both must end up with the same key.
        await link(draft, path).catch((error: unknown) => hasCode(error, "EEXIST") || Promise.reject(error));
      } finally {
        await Promise.all([draft, `${draft}.pub`].map((file) => rm(file, { force: true })));
      }
    }
    return checkedPublicKey(await keygen("-y", "-P", "", "-f", path));
  } catch (error) {
    if (hasCode(error, "ENOENT")) throw new NetclodeError("failed", "ssh-keygen is missing. Install OpenSSH.");
    const cause = (error as { stderr?: string }).stderr?.trim().split("\n").at(-1) || messageOf(error);
    throw new NetclodeError("failed", `Cannot use the ssh key ${path}: ${cause}. If it is damaged, delete it.`);
  }
}
