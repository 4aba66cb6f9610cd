// Runs the user's ~/.netclode/on-start in the background, with its output in on-start.log beside it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants, lstatSync } from "node:fs";
import { access, chmod, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { finishesWithin } from "#lib/base/waiting.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import type { Logger } from "#lib/host/logger.js";
import { MIB } from "#proto/limits.js";
import type { Environment } from "../processes/environment.js";
import { launchCommand, launchInProfile, SHELL } from "../processes/launcher.js";

/** The shell opens the log, so that a log that cannot be opened holds up neither the agent nor the script. */
const WITH_LOG = 'exec 2>"$0"; exec "$@"';
/** The empty line tells the agent that the profile has been read. */
const ANNOUNCE_AND_RUN = 'echo; exec "$0" >&2';

/** The session's start waits this long for the profile, and then this long to see whether the script fails. */
const PROFILE_MS = 5_000;
const EARLY_FAILURE_MS = 300;
/** A larger file is a program, or carries one, and is run as it is. */
const MAX_SCRIPT_BYTES = MIB;

/** Returns a warning for the user, or "". */
export async function runOnStart(environment: Environment, log: Logger): Promise<string> {
  const script = join(environment.ownFolder, "on-start");
  try {
    if (!lstatSync(script, { throwIfNoEntry: false })) return "";
    const { program, firstLine } = await prepareScript(script);
    const failure = await run(program, `${script}.log`, environment, log);
    if (!failure) return "";
    return `${script} ${describe(failure, firstLine)} See on-start.log beside it.`;
  } catch (error) {
    log.warn({ reason: messageOf(error) }, "on-start failed");
    return `${script} did not run: ${messageOf(error).replace(/\.?$/, ".")}`;
  }
}

/** Returns the file to run. That is a copy if the script has CRLF or a byte-order mark, which Unix misreads. */
async function prepareScript(script: string): Promise<{ program: string; firstLine: string }> {
  const stats = await stat(script);
  if (!stats.isFile()) throw new Error("it is not a file");
  await access(script, constants.X_OK).catch(() => {
    throw new Error("it is not executable. Use chmod +x");
  });
  const bytes = stats.size <= MAX_SCRIPT_BYTES ? await readFile(script) : Buffer.alloc(0);
  // Latin-1 gives one character for each byte, so a script in any encoding is written back unchanged.
  const saved = bytes.toString("latin1");
  if (/^(\xff\xfe|\xfe\xff)/.test(saved)) throw new Error("it is saved as UTF-16. Save it as UTF-8");
  if (saved.includes("\0")) return { program: script, firstLine: "" };
  if (saved.includes("\r") && !saved.includes("\n")) throw new Error("its lines end with CR alone. Save it with LF");
  const plain = saved.replace(/^\xef\xbb\xbf/, "").replaceAll("\r\n", "\n");
  const [firstLine = ""] = plain.split("\n", 1);
  if (plain === saved) return { program: script, firstLine };
  // It lies in the same folder, for a script that looks for files beside itself.
  const copy = `${script}.unix-copy`;
  await replaceFile(copy, Buffer.from(plain, "latin1"));
  await chmod(copy, 0o700);
  return { program: copy, firstLine };
}

type Failure = { kind: "slow-profile" } | { kind: "broken-profile" } | { kind: "ended"; how: number | NodeJS.Signals };

async function run(file: string, logFile: string, environment: Environment, log: Logger): Promise<Failure | undefined> {
  const inProfile = launchInProfile([SHELL, "--norc", "-c", ANNOUNCE_AND_RUN, file]);
  const [program, ...args] = launchCommand([SHELL, "--norc", "-pc", WITH_LOG, logFile, ...inProfile]);
  const child = spawn(program, args, {
    cwd: environment.defaultFolder(),
    env: environment.variables(),
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  await once(child, "spawn");
  log.info("on-start running");
  child.once("exit", (code, signal) => log.info({ code, signal }, "on-start ended"));
  const exited = once(child, "exit");
  const hasStarted = new Promise<boolean>((resolve) => {
    child.stdout.once("data", () => resolve(true)).once("close", () => resolve(false));
  });
  if (!(await finishesWithin(hasStarted, PROFILE_MS))) return { kind: "slow-profile" };
  if (!(await hasStarted)) return { kind: "broken-profile" };
  if (!(await finishesWithin(exited, EARLY_FAILURE_MS))) return undefined;
  const [code, signal] = await exited;
  return code === 0 ? undefined : { kind: "ended", how: code ?? signal };
}

/** The script's output is left out, since it may hold secrets, and a status is stored and listed. */
function describe(failure: Failure, firstLine: string): string {
  if (failure.kind === "slow-profile") return `was still waiting for the profile after ${PROFILE_MS / 1000} seconds.`;
  if (failure.kind === "broken-profile") return "did not run, because the profile broke its shell.";
  if (typeof failure.how === "string") return `was ended at once by ${failure.how}.`;
  const failed = `failed at once, with code ${failure.how}`;
  if (failure.how !== 126 && failure.how !== 127) return `${failed}.`;
  const interpreter = /^#!\s*(?:\S*\/env\s+(?:-S\s*)?)?([^\s=]+)/.exec(firstLine)?.[1];
  const missing = interpreter ? `its interpreter, ${printable(interpreter, 100)}, or a program` : "a program";
  return `${failed}: ${missing} that it runs is missing or not executable.`;
}
