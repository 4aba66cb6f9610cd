// The scripts that start a terminal's shell, and have it tell the agent each command's exit code.
//
// They must also run on the bash 3.2 of macOS.

/** A shell prints this before each prompt, followed by the last exit code and BEL. No viewer gets it. */
export const PROMPT_MARK = "\x1b]9999;prompt;";
const PRINT_MARK = String.raw`builtin printf '\033]9999;prompt;%s\007' "$code" >&2`;

/**
 * What goes into PROMPT_COMMAND. It does nothing in a shell that has inherited only that variable, and with
 * `&& :` the exit code that it passes on does not end a shell that has `set -e`.
 */
const RUN_HOOK = `eval "\${NETCLODE_PROMPT_HOOK-}" && :`;

/**
 * Runs at the first prompt, so no file of the user's is touched. Only the first command of PROMPT_COMMAND sees the real
 * exit code, so the hook puts itself there again whenever something has taken that place. It does so only a few times,
 * in case that something does the same. If the user's files replace PROMPT_COMMAND outright, there are no marks.
 */
export const PROMPT_HOOK = `
netclode_moves=0
netclode_mark_prompt() {
  local code=$? hook='${RUN_HOOK}'
  ${PRINT_MARK}
  if [[ \${PROMPT_COMMAND-} != "$hook"* ]] && ((netclode_moves++ < 16)); then
    PROMPT_COMMAND=$hook$'\\n'\${PROMPT_COMMAND-}
  fi
  return "$code"
}
export -n PROMPT_COMMAND NETCLODE_PROMPT_HOOK
NETCLODE_PROMPT_HOOK=netclode_mark_prompt
netclode_mark_prompt`;

/**
 * Its arguments are the shell's path, `PROMPT_HOOK`, and then any command to run before the shell.
 *
 * IUTF8 is what Backspace needs, and node-pty leaves it off when it delivers raw bytes. The command gets what an
 * interactive login shell would give it, since tools such as nvm set PATH only there. It has no shell to return to
 * after Ctrl+Z, so it is continued at once.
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
  "$1" -lic 'exec -- "$@"' netclode "\${@:3}"
  continue_if_stopped
  ${PRINT_MARK}
fi
export NETCLODE_PROMPT_HOOK=$2 PROMPT_COMMAND='${RUN_HOOK}'\${PROMPT_COMMAND:+$'\\n'}\${PROMPT_COMMAND-}
exec "$1" -l`;
