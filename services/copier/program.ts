// Runs restic or cp, and reads what it prints line by line.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { onAbort } from "#lib/base/waiting.js";
import { diskIsFull } from "./store/disk-room.js";

const DISK_FULL = /no space left on device|quota exceeded/i;

export interface ProgramOptions {
  cwd?: string;
  env?: Record<string, string>;
  signal?: AbortSignal | undefined;
  /** Says of each line of the standard error whether it does no harm. Any other line then ends the run. */
  isHarmless?(line: string): boolean;
  /** The exit code by which the program says that it went on past some faults. */
  partialExitCode?: number;
}

/** Yields the lines of the standard output. However the loop ends, the program has gone by then. */
export async function* linesOf(program: string, args: string[], options: ProgramOptions): AsyncGenerator<string, void> {
  const { cwd, signal, isHarmless, partialExitCode } = options;
  signal?.throwIfAborted();
  const env = { PATH: process.env.PATH, GOMAXPROCS: process.env.GOMAXPROCS, LC_ALL: "C", ...options.env };
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  await once(child, "spawn");
  const closed = once(child, "close");
  let stopReason: NetclodeError | undefined;
  const stop = (reason?: NetclodeError): void => {
    stopReason ??= reason;
    child.kill("SIGKILL");
  };
  const stopListening = onAbort(signal, stop);
  const failure = (cause: string): NetclodeError =>
    new NetclodeError("failed", `${basename(program)} failed: ${printable(cause, 400)}`);
  let firstFault = "";
  createInterface(child.stderr).on("line", (line) => {
    if (isHarmless?.(line)) return;
    firstFault ||= line;
    // Both programs would go on for a long time, trying again or failing at each file.
    if (DISK_FULL.test(line)) stop(diskIsFull());
    else if (isHarmless) stop(failure(line));
  });
  try {
    for await (const line of createInterface(child.stdout)) {
      // The last line of a program that was killed may be cut short.
      if (stopReason) break;
      yield line;
    }
    if (!stopReason) await closed;
  } finally {
    stopListening();
    stop();
    child.stdout.destroy();
    await closed;
  }
  if (stopReason) throw stopReason;
  if (child.exitCode === 0 || child.exitCode === partialExitCode) return;
  throw failure(child.signalCode ? "it was killed, perhaps for lack of memory" : firstFault);
}

/** Runs the program to its end, and returns its standard output. */
export async function outputOf(program: string, args: string[], options: ProgramOptions): Promise<string> {
  let output = "";
  for await (const line of linesOf(program, args, options)) output += `${line}\n`;
  return output;
}
