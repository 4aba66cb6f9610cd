// Builds the command lines with which the agent starts the user's processes. Each begins as a small bash script.
import { OVERRIDE_PREFIX, READ_PROFILE, RUN_AFTER_PROFILE } from "./profile-scripts.js";
import { RUN_IN_LOGIN_SHELL, START_SHELL } from "./shell-scripts.js";

export const SHELL = "/bin/bash";

/** node-pty leaves its descriptors open across exec, so without this each child would hold every terminal. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: this is shell syntax
const CLOSE_DESCRIPTORS = 'for fd in /dev/fd/*; do fd=${fd##*/}; ((fd > 2)) && eval "exec $fd>&-"; done';

export type Command = [program: string, ...args: string[]];

/** Runs `argv` as it is, looking its program up in PATH. A missing program exits with 127. */
export function launchCommand(argv: readonly string[]): Command {
  return launch('exec -- "$@"', argv);
}

/** Like `launchCommand`, with what a login shell's profile sets. The exit code is 0 only if `argv` returned that. */
export function launchInProfile(argv: readonly string[]): Command {
  return launch(RUN_AFTER_PROFILE, [SHELL, READ_PROFILE, ...argv]);
}

/** Variables for `launchInProfile` that win over the profile's, without showing in a list of processes. */
export function overriding(variables: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [OVERRIDE_PREFIX + name, value]));
}

/** An interactive shell. If `argv` is not empty, that runs first. */
export function shellCommand(argv: readonly string[]): Command {
  return launch(START_SHELL, [SHELL, RUN_IN_LOGIN_SHELL, ...argv]);
}

/** -p keeps this first shell from reading BASH_ENV. */
function launch(script: string, argv: readonly string[]): Command {
  return [SHELL, "--norc", "-pc", `${CLOSE_DESCRIPTORS}\n${script}`, "netclode", ...argv];
}
