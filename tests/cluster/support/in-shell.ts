// Runs a script in a session as its user would: typed into a login shell.
import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import type { Client, SessionRef } from "#clients/sdk/node/index.js";

export async function tryInShell(client: Client, session: SessionRef, script: string) {
  const chunks: Uint8Array[] = [];
  const terminal = `t-${randomUUID().slice(0, 8)}`;
  const attachment = await client.terminals.attach(session, {
    terminal,
    onOutput: (data) => chunks.push(data.slice()),
  });
  const encoded = Buffer.from(script)
    .toString("base64")
    .replace(/.{1,512}/g, "$&\n");
  attachment.write(` exec bash -ec "echo BEGIN''; $(base64 -d <<END\n${encoded}END\n)" </dev/null\r`);
  const end = await attachment.done;
  const text = Buffer.concat(chunks).toString().replaceAll("\r", "");
  const output = text.slice(text.indexOf("BEGIN\n") + 6).replace(/\x1b\]9999;.*/s, "");
  return { code: end.kind === "exited" ? end.code : undefined, output: output.trim() };
}

/** Returns the output, and fails the test at the first command that fails. */
export async function inShell(client: Client, session: SessionRef, script: string) {
  const { code, output } = await tryInShell(client, session, script);
  expect(code, output).toBe(0);
  return output;
}

/** Keeps a terminal attached, and collects what it shows. */
export async function openTerminal(client: Client, session: SessionRef) {
  const seen = { text: "", connections: 0, resets: 0 };
  const attachment = await client.terminals.attach(session, {
    onOutput: (data) => {
      seen.text += Buffer.from(data).toString("latin1");
    },
    onConnect: () => seen.connections++,
    onReset: ({ missedOutput }) => {
      if (missedOutput) seen.resets++;
    },
  });
  attachment.done.catch(() => {});
  return { attachment, seen };
}
