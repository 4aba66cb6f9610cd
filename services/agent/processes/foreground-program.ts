// What the system tells about a terminal's shell: its folder, and the program that it runs in the foreground.
import { basename } from "node:path";
import { hasCode } from "#lib/base/errors.js";
import { statFields } from "#lib/host/process-identity.js";
import { listOpenFiles, readProc, readProcSymlink } from "#lib/host/processes.js";
import { psOf, SHELL_NAMES } from "./process-table.js";

/** Indexes into the result of `statFields`. */
const FOREGROUND_GROUP = 5;
const FLAGS = 6;
/** The flag of a process that has been forked and has started no program, such as a subshell. */
const ONLY_FORKED = 0x40;

export interface ForegroundProgram {
  /** Its process group. */
  group: number;
  /** Empty if the group's first process has ended. */
  name: string;
  /** It is a shell that reads commands from the terminal, and not one that runs a script. */
  isInteractiveShell: boolean;
}

/** The process group that has the terminal of process `shellPid`. Undefined if that process has ended. */
export function foregroundGroup(shellPid: number): number | undefined {
  const isLinux = process.platform === "linux";
  const group = Number(isLinux ? statFields(readProc(shellPid, "stat"))[FOREGROUND_GROUP] : psOf(shellPid, "tpgid"));
  return group > 1 ? group : undefined;
}

export function foregroundProgram(shellPid: number): ForegroundProgram | undefined {
  const group = foregroundGroup(shellPid);
  if (group === undefined) return undefined;
  const isLinux = process.platform === "linux";
  const words = isLinux ? readProc(group, "cmdline").split("\0") : psOf(group, "command").split(" ");
  const [program = "", ...args] = words.filter(Boolean);
  // A login shell may have a dash before its name.
  const programName = basename(program).replace(/^-/, "");
  const isSubshell = (Number(statFields(readProc(group, "stat"))[FLAGS]) & ONLY_FORKED) !== 0;
  return {
    group,
    // For a script, Linux gives the script's name here, where the command line starts with its interpreter.
    name: readProc(group, "comm").trim() || programName,
    isInteractiveShell: SHELL_NAMES.has(programName) && args.every((arg) => arg.startsWith("-")) && !isSubshell,
  };
}

export function hasGroupEnded(group: number): boolean {
  try {
    process.kill(-group, 0);
    return false;
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}

/** Empty if it cannot be found out. */
export async function workingFolderOf(pid: number): Promise<string> {
  if (process.platform === "linux") return readProcSymlink(pid, "cwd").replace(/ \(deleted\)$/, "");
  const [folder] = await listOpenFiles(["-a", "-d", "cwd", "-p", `${pid}`]);
  return folder?.name ?? "";
}
