// The shell files that an agent gives to a home that lacks them. A copy of dotfiles recognises them, and replaces them.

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

/** By name. Every release has written exactly these. */
export const DEFAULT_SHELL_FILES: ReadonlyMap<string, string> = new Map([
  [".profile", PROFILE],
  [".bashrc", BASHRC],
]);
