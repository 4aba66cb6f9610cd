// The messages of the server and the agents advise commands of the CLI, which a phone does not have. This puts the
// page's own way in their place. Advice for which the page has no way, such as `netclode cp`, stays.

const REWRITES: [RegExp, string][] = [
  [/ See `netclode [^`]*`\./g, ""],
  [/ `netclode [^`]*` (shows them|starts one)\./g, ""],
  [/End one with `netclode terminals close`/g, "Close one first"],
  [/(Delete|Remove) one with `netclode [^`]*`/g, "$1 one first"],
  [/`netclode jobs delete --ended` removes those/g, "Delete some"],
  [/attach with `netclode shell [^`]*`/g, "open it from the list"],
  [/, and `netclode shell [^`]*` resumes it/g, ""],
  [/`netclode sessions pause [^`]*` (ends .*?), and the next command/g, "Pause $1, and Resume"],
  [/Make a fenced copy with `netclode [^`]*`/g, "Fork it, and give the fork allowed hosts"],
  [/with `netclode secrets set [^`]*`/g, "under Secrets, in the menu of the session list"],
  [/Run `netclode login`( to sign in again|, with single sign-on or with a new token from an admin)/g, "Sign in again"],
  [
    /Run `netclode web` for a new one/g,
    'Get a new one from "Sign in another device" in a signed-in browser, or `netclode web`',
  ],
  [/The --on-resume command of (terminal ".*?") did not run/g, "The command of $1 did not run after the resume"],
  [/give a key with --env/g, "set a key under Variables"],
];

export function withPageAdvice(message: string): string {
  let text = message;
  for (const [advice, replacement] of REWRITES) {
    text = text.replace(advice, replacement);
  }
  return text;
}
