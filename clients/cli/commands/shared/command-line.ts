// Writes a command for the user to run next.
import type { Command } from "commander";
import { shellWord } from "#lib/base/shell-word.js";

/** A netclode command for the same control plane as this one's. */
export function commandLine(words: string[], command: Command): string {
  const { url } = command.optsWithGlobals<{ url?: string }>();
  return ["netclode", ...words, ...(url ? ["--url", url] : [])].map(shellWord).join(" ");
}
