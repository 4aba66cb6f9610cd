// Deletes a folder with all that is in it, however deep, without following a symlink or entering a mount.
import { execFile } from "node:child_process";
import { readFile, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { MIB } from "#proto/limits.js";

/** Node's own `rm` fails on a path of more than 4,096 bytes, so this uses the system's. */
export async function removeTree(path: string): Promise<void> {
  await refuseMounts(path);
  try {
    await run("rm", "-rf", path);
  } catch {
    // Go's module cache, for one, is made of read-only folders. chmod -R follows no symlinks.
    await run("chmod", "-R", "u+rwX", path).catch(() => {});
    await run("rm", "-rf", path).catch((error: unknown) => {
      const [cause = ""] = ((error as { stderr?: string }).stderr || messageOf(error)).split("\n");
      throw new NetclodeError("failed", `Cannot remove ${path}: ${printable(cause.replace(/^rm: .*: /, ""), 200)}.`);
    });
  }
}

/** What is mounted at or under `path` is stored elsewhere, and deleting the folder would empty it. */
export async function refuseMounts(path: string): Promise<void> {
  // If `path` is a symlink, only the symlink will go, so it is not resolved.
  const real = join(await realpath(dirname(path)), basename(path));
  const mount = (await mountPoints()).find((point) => `${point}/`.startsWith(`${real}/`));
  if (mount === undefined) return;
  throw new NetclodeError(
    "failed",
    `Something is mounted at ${printable(mount)}, and its files would be deleted too. Unmount it and try again.`,
  );
}

async function mountPoints(): Promise<string[]> {
  if (process.platform !== "linux") {
    return (await run("mount")).split("\n").flatMap((line) => / on (\/.*) \(/.exec(line)?.[1] ?? []);
  }
  const lines = (await readFile("/proc/self/mounts", "utf8")).split("\n");
  // A space is written as \040.
  const decode = (_escape: string, octal: string): string => String.fromCharCode(Number.parseInt(octal, 8));
  return lines.flatMap((line) => line.split(" ")[1]?.replace(/\\([0-7]{3})/g, decode) ?? []);
}

async function run(program: string, ...args: string[]): Promise<string> {
  // The user's PATH comes last, since it may hold an `rm` that asks, or that moves files to a bin.
  const env = { PATH: `/usr/bin:/bin:/sbin:${process.env.PATH}` };
  return (await promisify(execFile)(program, args, { env, maxBuffer: 64 * MIB })).stdout;
}
