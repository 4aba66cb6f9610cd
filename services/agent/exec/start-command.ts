// Checks a request to run a command, and starts the command with what the user's profile sets.
import { hasCode, messageOf, NetclodeError } from "#lib/base/errors.js";
import { refuseVariablesOverSecrets } from "#lib/network/secret-rules.js";
import { MAX_EXEC_TIMEOUT_MS } from "#proto/limits.js";
import type { ExecStart } from "#proto/netclode/v1/process_pb.js";
import type { Environment } from "../processes/environment.js";
import { launchInProfile, overriding } from "../processes/launcher.js";
import { type PipedProcess, spawnPiped } from "./spawn-piped.js";

export type CommandRequest = Pick<ExecStart, "argv" | "cwd" | "env" | "timeoutMs">;

export async function startCommand(
  request: CommandRequest,
  environment: Environment,
  { mergesErrors = false } = {},
): Promise<PipedProcess> {
  const folder = checkCommand(request, environment);
  const { argv, env } = request;
  try {
    return await spawnPiped(launchInProfile(argv), {
      cwd: folder,
      env: { ...environment.variables(), ...overriding(env) },
      mergesErrors,
    });
  } catch (error) {
    if (hasCode(error, "E2BIG"))
      throw new NetclodeError("limit", "The arguments are too long for the system. Send large data on stdin.");
    throw new NetclodeError("failed", `Cannot start ${argv[0]}: ${messageOf(error)}`);
  }
}

/** Throws if the command cannot be run. Otherwise it returns the folder to run it in. */
export function checkCommand({ argv, cwd, env, timeoutMs }: CommandRequest, environment: Environment): string {
  if (!argv[0]) throw new NetclodeError("invalid", "There is no command to run. Give a program and its arguments.");
  if ([...argv, ...Object.values(env)].some((text) => text.includes("\0")))
    throw new NetclodeError("invalid", "Arguments and variables cannot hold a NUL character. Send such data on stdin.");
  const badName = Object.keys(env).find((name) => !/^[a-z_]\w*$/i.test(name));
  if (badName !== undefined)
    throw new NetclodeError("invalid", `"${badName}" cannot name a variable. Use letters, digits and underscores.`);
  refuseVariablesOverSecrets(environment.secretNames, env);
  if (timeoutMs > MAX_EXEC_TIMEOUT_MS) throw new NetclodeError("invalid", "A time-out may be at most 24 days.");
  const folder = cwd ? environment.findFolder(cwd) : environment.startFolder();
  if (!folder) throw new NetclodeError("not-found", `There is no folder ${environment.resolve(cwd)} to run in.`);
  return folder;
}
