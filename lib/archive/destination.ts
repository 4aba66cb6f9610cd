// Where a copy goes, by the rules of `cp -a`. Only what the user typed decides it, never the archive.
import { stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { hasCode, NetclodeError } from "../base/errors.js";
import { fileError } from "../host/file-error.js";

export interface Destination {
  /** Absolute. An ending of "/" or "/." counts. */
  path: string;
  /** What the copy is called if `path` is a folder, or "." for a folder's contents. */
  name: string;
}

/** The `name` for a source as the user typed it. */
export function nameOfSource(typed: string): string {
  const name = basename(typed);
  return name === "" || name === ".." || /^~\/*$/.test(typed) ? "." : name;
}

/** Gives `resolved` back the ending that says that the user means a folder, and so follows a link to one. */
export function withEnding(resolved: string, typed: string): string {
  if (nameOfSource(typed) === ".") return `${resolved}/.`;
  return typed.endsWith("/") ? `${resolved}/` : resolved;
}

/** `isMerged` means that a folder's contents go into the folder at `path`, which keeps its own mode. */
export async function placeCopy(
  { path, name }: Destination,
  isFolder: boolean,
): Promise<{ path: string; isMerged: boolean }> {
  if (name === "" || name === ".." || name.includes("/"))
    throw new NetclodeError("invalid", `"${name}" cannot be the name of a copy.`);
  const existing = await stat(path).catch((error: unknown) =>
    hasCode(error, "ENOENT", "ELOOP") ? undefined : Promise.reject(fileError("write", path, error)),
  );
  if (existing?.isDirectory()) return { path: join(path, name), isMerged: name === "." };
  if ((existing && !existing.isFile()) || /^\/dev\/(?!shm\/)/.test(path))
    throw new NetclodeError("invalid", `${path} is not a file or a folder. For a stream, use \`netclode exec\`.`);
  const folder = path.endsWith("/.") || (path.endsWith("/") && !isFolder) ? join(path) : dirname(path);
  await stat(folder).catch((error: unknown) => Promise.reject(fileError("copy into", folder, error)));
  return { path: path.replace(/\/$/, ""), isMerged: false };
}
