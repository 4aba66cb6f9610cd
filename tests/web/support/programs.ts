// Finds the system's programs.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function findProgram(...names: string[]) {
  const folders = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`These tests need ${names[0]} on PATH.`);
  return found;
}
