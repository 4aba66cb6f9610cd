// The commands through which the agent starts every process of the user's.

export const SHELL = "/bin/bash";

/** node-pty leaves its descriptors open across exec, so without this each child would hold every terminal. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: this is shell syntax
const CLOSE_DESCRIPTORS = 'for fd in /dev/fd/*; do fd=${fd##*/}; ((fd > 2)) && eval "exec $fd>&-"; done';

const OVERRIDE = "NETCLODE_SET_";
const AFTER_PROFILE = `exec <&8 >&9 8<&- 9>&-
for netclode_name in "\${!${OVERRIDE}@}"; do
  export "\${netclode_name#${OVERRIDE}}=\${!netclode_name}"; unset "$netclode_name"
done
[[ $1 == */* ]] || type -P -- "$1" >/dev/null || { printf 'netclode: %s: command not found\\n' "$1" >&2; exit 127; }
exec -- "$@"`;

export type Command = [program: string, ...args: string[]];

/** Runs `argv` as it is, looking its program up in PATH. A missing program exits with 127. */
export function launchCommand(argv: readonly string[]): Command {
  return launch('exec -- "$@"', argv);
}

/** Like `launchCommand`, after the profile that a login shell reads, which gets neither stdin nor stdout. */
export function launchInProfile(argv: readonly string[]): Command {
  return launch('exec -- "$@" 8<&0 9>&1 </dev/null >/dev/null', [SHELL, "-lc", AFTER_PROFILE, "netclode", ...argv]);
}

/** Variables for `launchInProfile` that win over the profile's, without showing in a list of processes. */
export function overriding(variables: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [OVERRIDE + name, value]));
}

/** An interactive shell. node-pty turns IUTF8 off when it delivers bytes, and Backspace needs it. */
export function shellCommand(): Command {
  return launch('command -p stty iutf8 2>/dev/null; exec "$@"', [SHELL, "-l"]);
}

/** -p keeps this first shell from reading BASH_ENV. */
function launch(script: string, argv: readonly string[]): Command {
  return [SHELL, "--norc", "-pc", `${CLOSE_DESCRIPTORS}; ${script}`, "netclode", ...argv];
}
