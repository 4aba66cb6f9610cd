// Adds the default folders and shell files that a home lacks. What is there is the user's, and stays as it is.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode, messageOf } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";

const FOLDERS = ["workspace", ".local/share/mise", ".local/bin", ".cache", ".claude", ".netclode"];

const PROFILE = `# Read by each login shell, and before each command that netclode runs.
case ":$PATH:" in
  *":$HOME/.local/share/mise/shims:"*) ;;
  *) PATH="$HOME/.local/share/mise/shims:$HOME/.local/bin:$PATH" ;;
esac
if [ -n "$BASH_VERSION" ] && [ -f "$HOME/.bashrc" ]; then . "$HOME/.bashrc"; fi
`;

const BASHRC = String.raw`# Read by each interactive shell.
case $- in *i*) ;; *) return ;; esac

# Each command is saved at once, so that history survives a crash and terminals do not overwrite each other's.
HISTSIZE=10000
HISTFILESIZE=50000
HISTCONTROL=ignoreboth
shopt -s histappend checkwinsize
PROMPT_COMMAND="history -a; $PROMPT_COMMAND"

PS1='\[\e[1;32m\]\u@\h\[\e[0m\]:\[\e[1;34m\]\w\[\e[0m\]\$ '
if [[ $OSTYPE == linux* ]]; then alias ls='ls --color=auto'; fi
alias grep='grep --color=auto'
`;

/** Never throws: a full or damaged home must not keep the user out. */
export function addHomeDefaults(home: string, log: Logger): void {
  const attempt = (name: string, make: (path: string) => void): void => {
    try {
      make(join(home, name));
    } catch (error) {
      if (!hasCode(error, "EEXIST")) log.warn({ name, reason: messageOf(error) }, "cannot furnish the home");
    }
  };
  for (const folder of FOLDERS) attempt(folder, (path) => mkdirSync(path, { recursive: true }));
  attempt(".profile", (path) => createFile(path, PROFILE));
  attempt(".bashrc", (path) => createFile(path, BASHRC));
}

function createFile(path: string, contents: string): void {
  try {
    writeFileSync(path, contents, { flag: "wx" });
  } catch (error) {
    // An empty file would pass for the user's own at the next start.
    if (hasCode(error, "ENOSPC", "EDQUOT")) rmSync(path, { force: true });
    throw error;
  }
}
