// The paths of a home that snapshots, restores and forks treat apart. All are relative to the home.

/**
 * Each holds a refresh token that works once, so a copy or an older version would log one side out. They are in no
 * snapshot and no fork, and a restore leaves them as they are.
 */
export const LOGINS: readonly string[] = [".claude/.credentials.json", ".codex/auth.json"];

/**
 * What belongs to the session rather than to its work: who it is to ssh, and what runs in it. A fork starts without
 * these, and a restore brings one back only if it is missing.
 */
export const SESSION_OWN: readonly string[] = [
  ".netclode/jobs",
  ".netclode/ssh_host_key",
  ".netclode/ssh_host_key.pub",
  ".netclode/terminals.json",
];

/** Where the agent of a fork finds what to tell the user. */
export const FORK_NOTE = ".netclode/fork-note";

/** Histories, caches and coding agents' own state, which change in every turn. */
const ALWAYS_CHANGING = new Set([
  ...[".netclode", ".cache", ".npm", ".local/state", ".bash_history", ".zsh_history", ".lesshst", ".viminfo"],
  ...[".claude", ".codex", ".gemini", ".local/share/opencode", "Library/Caches"],
]);
/** Claude Code's settings with their backups, and what `git status` and `git fetch` rewrite. */
const ALWAYS_CHANGING_FORM = /^\.claude\.json|\/\.git\/(index|FETCH_HEAD)$/;

/** Whether a change to this path, or to anything in it, is too slight for an automatic snapshot. */
export function isAlwaysChanging(path: string): boolean {
  return ALWAYS_CHANGING.has(path) || ALWAYS_CHANGING_FORM.test(path);
}

/** Whether a restore leaves this path as it is, if it exists. */
export function isLeftByRestores(path: string): boolean {
  return LOGINS.includes(path) || SESSION_OWN.includes(path);
}
