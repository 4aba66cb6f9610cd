// Runs the user's ~/.netclode/on-start in the background, with its output in on-start.log beside it.
import { spawn } from "node:child_process";
import { accessSync, constants, existsSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "../../../proto/node/logger.js";
import { launchInProfile, SHELL } from "../processes/launcher.js";
import type { Environment } from "./environment.js";

/** The shell opens the log, so that one that cannot be opened holds up neither the agent nor the script. */
const RUN_WITH_LOG = 'exec >"$0.log" 2>&1; exec "$0"';

/** Returns a warning for the user, or "". */
export function runOnStart(environment: Environment, log: Logger): string {
  const script = join(environment.ownFolder, "on-start");
  if (!existsSync(script)) return "";
  try {
    accessSync(script, constants.X_OK);
  } catch {
    return `${script} did not run, because it is not executable. Use chmod +x.`;
  }
  const [program, ...args] = launchInProfile([SHELL, "-c", RUN_WITH_LOG, script]);
  spawn(program, args, {
    cwd: environment.defaultFolder(),
    env: environment.variables(),
    detached: true,
    stdio: "ignore",
  })
    .once("spawn", () => log.info("on-start running"))
    .once("error", (error) => log.warn({ reason: error.message }, "on-start failed"))
    .once("exit", (code, signal) => log.info({ code, signal }, "on-start ended"));
  return "";
}
