// Checks what the user wants copied into a session, before any session is made.
import { existsSync } from "node:fs";
import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { NetclodeError } from "#lib/base/errors.js";
import { fileError } from "#lib/host/file-error.js";
import { findLocalFolder, isHome, type LocalFolder } from "./local-folder.js";

export interface ProjectSource extends LocalFolder {
  name: string;
  /** Paths in the project, with "/" between their parts. */
  included: string[];
}

export async function findProjectSource(from: string, include: string[], signal: AbortSignal): Promise<ProjectSource> {
  const local = await findLocalFolder(from, signal);
  const top = local.git.folder;
  if (top === dirname(top) || (local.isPlain && (await isHome(top)))) {
    const problem = `${top} is not a project, and a copy of it would hold your keys and passwords.`;
    throw new NetclodeError("invalid", `${problem} Give a folder inside it.`);
  }
  const included: string[] = [];
  for (const path of include) included.push(await findIncluded(path, from, top));
  return { ...local, name: basename(top), included };
}

/** A path is relative to `from`. If nothing is there, it may be relative to the current folder, as Tab completes it. */
async function findIncluded(typed: string, from: string, top: string): Promise<string> {
  const given = [resolve(from, typed), resolve(typed)].find(existsSync) ?? resolve(from, typed);
  let path: string;
  try {
    await lstat(given);
    path = relative(top, join(await realpath(dirname(given)), basename(given)));
  } catch (error) {
    throw fileError("include", given, error);
  }
  const parts = path.split(sep);
  if (path === "" || parts[0] === ".." || isAbsolute(path))
    throw new NetclodeError("invalid", `Cannot include ${given}: it is not inside ${top}.`);
  if (parts.some((part) => part.toLowerCase() === ".git"))
    throw new NetclodeError("invalid", `Cannot include ${given}: it is among git's own files.`);
  return parts.join("/");
}
