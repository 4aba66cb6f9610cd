// Fills a session's workspace with files like those of a checkout and its packages: most are small, and a few large.
import type { Client } from "#clients/sdk/api.js";

/** Node runs it in the session. Each file is text of its own, which compresses about as well as source code. */
const SCRIPT = String.raw`
const { mkdirSync, writeFileSync } = require("node:fs");
const { randomBytes } = require("node:crypto");
const textOf = (bytes) => randomBytes(bytes / 8).toString("hex").replace(/.{16}/g, (word) => "export const value_" + word + " = compute(input, options);\n\n");
for (let file = 0; file < Number(process.argv[1]); file++) {
  const folder = ["large", "package-" + Math.floor(file / 200), "folder-" + Math.floor(file / 10)].join("/");
  if (file % 10 === 0) mkdirSync(folder, { recursive: true });
  const largeKib = file % 1000 === 999 ? 16384 : file % 25 === 24 ? 500 : 0;
  const kib = (process.argv[2] === "mixed" && largeKib) || 1 + (file % 7);
  writeFileSync(folder + "/file-" + file + ".js", textOf(kib * 1024));
}`;

/** A path, relative to the workspace, of one of the files. */
export const ONE_FILE = "large/package-0/folder-0/file-0.js";

/** 40,000 "mixed" files take 1.6 GB, as three checkouts with their packages do. "small" ones have 1 to 7 KiB each. */
export async function fillWorkspace(client: Client, session: string, files: number, sizes = "mixed") {
  const { code, stderr } = await client.exec(session, ["node", "-e", SCRIPT, `${files}`, sizes]);
  if (code !== 0) throw new Error(`Could not fill the workspace: ${stderr}`);
}
