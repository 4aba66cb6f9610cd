// Questions for the person at the terminal.
import { createInterface } from "node:readline/promises";
import { Interrupted } from "./interruption.js";

export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} [y/N] `, signal)).trim());
}

/** Ctrl+D answers "". */
function ask(question: string, signal: AbortSignal): Promise<string> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: true });
  return new Promise<string>((resolve, reject) => {
    lines.once("SIGINT", () => reject(new Interrupted("SIGINT"))).once("close", () => resolve(""));
    lines.question(question, { signal }).then(resolve, reject);
  }).finally(() => lines.close());
}
