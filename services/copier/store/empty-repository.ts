// Makes an empty restic repository, as `restic init` would.
//
// restic always encrypts, and gives each new repository a key that takes half a second to open, on every command. The
// home lies unencrypted on the same disk, so that would protect nothing. These two files are from one `restic init`,
// with the key sealed again under scrypt's cheapest settings.
import { createHash } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "#lib/host/atomic-file.js";

export const PASSWORD = "netclode";

const KEY = JSON.stringify({
  created: "2026-01-01T00:00:00Z",
  kdf: "scrypt",
  N: 2,
  r: 1,
  p: 1,
  salt: "Y/sorlNcMXjFQUEx8u7dwriCUt7KbynQIrV5ZemozcbqVeakmAgvGXCCPESPHQAnvmuX5cWd00sLhKEJK3ONHQ==",
  data: "q1t5GqwLPPMVhqfWc/VSsUHu5QSVmDx/0FSyl9N07rWFoCmZ+6Q59aeGhkpUkF6hj6pjSGDuMxOyftD1lmCL7QELuZqq83UpfOqgH19mlcxwYbMNpsEUSP+84QzdD2HH/HYw3SpzzA6Vy4IArmoFFQkI1NiyKklj6sDKGpF58ZtGOvCt7a/oyMPAQbv0lwjmWS/pIBDEMcmEpM7NK4O6qA==",
});
/** What the key above holds, as `restic cat masterkey` prints it. */
export const MASTER_KEY = {
  encrypt: Buffer.from("I2JTNbAHJNfeOa5ES8L3nv8MYufpLDlLFGz6U5dypwk=", "base64"),
  k: Buffer.from("0hgTe3DURTLVsZh1GSEy0w==", "base64"),
  r: Buffer.from("Xu5SClhg4gHoB5cG+N+ZDg==", "base64"),
};
/** It names version 2 of restic's format, which compresses, and which restic reads from 0.14 on. */
const CONFIG =
  "ygggPenTwgdkIISF6Jl/gX3nZ+Vu3TTcTCCyUIL9V+fCCrbi5RA1siDNQw6p+FyF6mMMx4bj+dqWfTLx1cdq93sewEigE16Q0m/qDgSdismGfC56ZSVzR6k+BhdfUKK849lj7+/wtxH/Y1DEVbVhtpJaKJEjylh5T/iid0upgqdCBaCeRTPz9t1waVlft7ItW31VHEY9khTGZ6k=";

/** The config comes last, so a repository that has one is complete. */
export async function makeEmptyRepository(path: string): Promise<void> {
  for (const name of ["data", "index", "keys", "locks", "snapshots"]) {
    await mkdir(join(path, name), { recursive: true, mode: 0o700 });
  }
  await replaceFile(join(path, "keys", createHash("sha256").update(KEY).digest("hex")), KEY);
  await replaceFile(join(path, "config"), Buffer.from(CONFIG, "base64"));
}
