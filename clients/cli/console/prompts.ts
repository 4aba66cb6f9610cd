// Questions for the person at the terminal.
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { abortable } from "#lib/base/waiting.js";
import { decodeText } from "#lib/host/stored-json.js";
import { KIB, SLOW_ANSWER_MS } from "#proto/limits.js";
import { Interrupted } from "./interruption.js";
import { note } from "./output.js";

const MAX_SECRET_BYTES = 4 * KIB;

export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  return /^y(es)?$/i.test((await ask(`${question} [y/N] `, process.stderr, signal)).trim());
}

/** On a terminal, this prompts without echoing what is typed. Otherwise it reads stdin to its end. */
export async function readSecret(prompt: string, signal: AbortSignal): Promise<string> {
  if (!process.stdin.isTTY) {
    const notice = setTimeout(() => note("Waiting for the end of stdin..."), SLOW_ANSWER_MS);
    return abortable(readStdin(), signal).finally(() => {
      clearTimeout(notice);
      process.stdin.destroy();
    });
  }
  const discard = new Writable({ write: (_chunk, _encoding, done) => done() });
  const answer = ask("", discard, signal);
  process.stderr.write(prompt);
  return answer.finally(() => process.stderr.write("\n"));
}

/** Ctrl+D answers "". */
function ask(question: string, output: Writable, signal: AbortSignal): Promise<string> {
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  return new Promise<string>((resolve, reject) => {
    lines.once("SIGINT", () => reject(new Interrupted("SIGINT"))).once("close", () => resolve(""));
    lines.question(question, { signal }).then(resolve, reject);
  }).finally(() => lines.close());
}

async function readStdin(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES) break;
  }
  return decodeText(bytes);
}
