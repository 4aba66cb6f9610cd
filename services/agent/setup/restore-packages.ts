// Runs the image's program that brings back what a pause loses outside the home, such as apt's packages.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { messageOf } from "#lib/base/errors.js";
import { finishesWithin } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";

/** After this long the user gets a shell, and the program carries on. */
const MAX_WAIT_MS = 30_000;

/** Each line that it prints is progress, and its last line of errors explains a failure. Returns a warning, or "". */
export async function runRestoreProgram(
  program: string,
  onProgress: (step: string) => void,
  log: Logger,
): Promise<string> {
  let step = "Restoring the sandbox";
  let lastError = "";
  const run = async (): Promise<string> => {
    const child = spawn(program, { cwd: "/", stdio: ["ignore", "pipe", "pipe"] });
    createInterface(child.stderr).on("line", (line) => {
      lastError = line;
    });
    createInterface(child.stdout).on("line", (line) => {
      step = line;
      onProgress(line);
    });
    const [code] = await once(child, "close");
    if (code === 0) return "";
    return lastError || `${step} failed.`;
  };
  const outcome = run().catch((error: unknown) => `${step} failed: ${messageOf(error)}.`);
  void outcome.then((reason) => {
    if (reason) log.warn({ reason }, "restore failed");
  });
  if (await finishesWithin(outcome, MAX_WAIT_MS)) return outcome;
  return `${step} is slow, and goes on in the background.`;
}
