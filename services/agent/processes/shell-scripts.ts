// The scripts that start a terminal's shell, and have it tell the agent each command's exit code.
//
// They must also run on the bash 3.2 of macOS, though only bash 5.1 and later tell exit codes.

/** A shell prints this before each prompt, followed by the last exit code and BEL. No viewer gets it. */
export const PROMPT_MARK = "\x1b]9999;prompt;";
const MARK_FORMAT = String.raw`\033]9999;prompt;%s\007`;

/**
 * Prints the mark. In a subshell it does not fire the DEBUG trap, so tools such as bash-preexec do not take it for the
 * user's command.
 */
const PRINT_MARK = `(builtin printf '${MARK_FORMAT}' $? >&2)`;

/**
 * The value of PS0 that makes bash print the marks, without touching a file or a setting of the user's.
 *
 * bash expands PS0 before each command. This expands to nothing, but on the way it stores `PRINT_MARK` in a far element
 * of the array PROMPT_COMMAND. By then the user's files have been read, and assigning to that variable changes only its
 * first element. Each element gets the command's real exit code. The two removals hide the assignment's value: the
 * inner finds nothing to remove from PPID, so the outer removes all of it.
 */
export const PROMPT_HOOK = `\${PPID#\${PPID%"\${PROMPT_COMMAND[99]:=${quoteForPrompt(PRINT_MARK)}}"}}`;

/**
 * Runs its arguments with what an interactive login shell would give them, since tools such as nvm set PATH only there.
 *
 * The profile may change folder, exit, or replace its shell as `exec zsh` does. The command still runs in its own
 * folder, or else fails. The braces make bash parse all of this before the profile can define an alias.
 */
export const RUN_IN_LOGIN_SHELL = `{
netclode_folder=$PWD
netclode_command=("$@")
set --
netclode_run() {
  builtin trap - DEBUG EXIT
  builtin cd -- "$netclode_folder" && builtin exec -- "\${netclode_command[@]}"
  builtin exit
}
trap 'echo "netclode: The command did not run, because the profile ended its shell." >&2; exit 255' EXIT
set -T
trap 'if [[ $BASH_SUBSHELL == 0 && $BASH_COMMAND == "exec "[!0-9\\<\\>\\&{]* ]]; then netclode_run; fi' DEBUG
if [[ -e /etc/profile ]]; then . /etc/profile; fi
for netclode_profile in ~/.bash_profile ~/.bash_login ~/.profile; do [[ -e $netclode_profile ]] && break; done
if [[ -e $netclode_profile ]]; then . "$netclode_profile"; fi
netclode_run
}`;

/**
 * Its arguments are the shell's path, `RUN_IN_LOGIN_SHELL`, and then any command to run before the shell.
 *
 * IUTF8 is what Backspace needs, and node-pty leaves it off when it delivers raw bytes. The command has no prompt to
 * return to after Ctrl+Z, so it is continued at once. If it is stopped or killed, bash quotes the line that
 * started it, so that line is kept short.
 */
export const START_SHELL = `
command -p stty iutf8 2>/dev/null
if (($# > 2)); then
  continue_if_stopped() {
    code=$?
    [[ $(jobs -s) ]] || return 0
    fg >/dev/null
    continue_if_stopped
  }
  set -m
  trap : INT
  command=("$1" --noprofile -lic "$2" netclode "\${@:3}")
  "\${command[@]}"
  continue_if_stopped
  printf '${MARK_FORMAT}' "$code"
fi
exec "$1" -l`;

/** bash first decodes a prompt's backslashes, and then reads it as if in double quotes. Each step removes one level. */
function quoteForPrompt(text: string): string {
  return text.replace(/[\\$]/g, "\\$&").replaceAll("\\", "\\\\");
}
