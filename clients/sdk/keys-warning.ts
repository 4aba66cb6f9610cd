// What an owner is told on letting someone work in a session, in the CLI and on the page.
import { listOf } from "#lib/base/printable.js";

export function keysWarning(user: string, secrets: string[]): string {
  const named = secrets.length > 0 ? `the secret${secrets.length > 1 ? "s" : ""} ${listOf(secrets)}, ` : "";
  return `${user} can use this session's keys: ${named}its variables, and any login in its files.`;
}
