// Reads and writes single files of a restic repository.
// The format is at https://restic.readthedocs.io/en/stable/100_references.html#design.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { mkdir, open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { poly1305 } from "@noble/ciphers/_poly1305.js";
import { decompress } from "fzstd";
import { replaceFile } from "#lib/host/atomic-file.js";
import { MASTER_KEY } from "../empty-repository.js";

const NONCE_BYTES = 16;
const MAC_BYTES = 16;

/** restic names each file and each tree after its content. */
export function idOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

export function seal(plain: Uint8Array): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const encrypted = createCipheriv("aes-256-ctr", MASTER_KEY.encrypt, nonce).update(plain);
  const macKey = Buffer.concat([MASTER_KEY.r, createCipheriv("aes-128-ecb", MASTER_KEY.k, null).update(nonce)]);
  return Buffer.concat([nonce, encrypted, poly1305(encrypted, macKey)]);
}

/** It does not check the MAC. A tree is checked against its id, which is stronger than a MAC whose key is public. */
export function unseal(sealed: Buffer): Buffer {
  const decipher = createDecipheriv("aes-256-ctr", MASTER_KEY.encrypt, sealed.subarray(0, NONCE_BYTES));
  return decipher.update(sealed.subarray(NONCE_BYTES, -MAC_BYTES));
}

export async function readJson<Value>(path: string): Promise<Value> {
  const plain = unseal(await readFile(path));
  // restic compresses what it writes, and puts a 2 before it. `writeJson` does not.
  return JSON.parse(`${plain[0] === 2 ? Buffer.from(decompress(plain.subarray(1))) : plain}`);
}

export async function writeJson(folder: string, value: object): Promise<void> {
  const sealed = seal(Buffer.from(JSON.stringify(value)));
  await writeDurably(folder, idOf(sealed), sealed);
}

/** The next file will refer to this one, so this one is on the disk first, name and all. */
export async function writeDurably(folder: string, name: string, bytes: Buffer): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await replaceFile(join(folder, name), bytes);
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}
