// The examples at the end of a command's help.

/** The text for `addHelpText("after", ...)`. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  netclode ${line}`).join("\n")}`;
}
