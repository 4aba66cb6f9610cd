// Tickets and cookies. Both are passes: a token's id and an expiry, signed for one port of one session. Any replica can
// check one, and it holds nothing that the API accepts.
import { createHmac, timingSafeEqual } from "node:crypto";
import { randomId } from "#lib/host/random-id.js";
import { keyFor } from "../auth/derived-key.js";
import type { PreviewTarget } from "./domain.js";

const PASS_FORM = /^(([a-z0-9]{12})\.(\d{1,15})\.([a-z0-9]{12}))\.([\w-]{43})$/;
const MAX_REMEMBERED = 1_024;

export interface Pass {
  /** Differs for each pass. */
  id: string;
  tokenId: string;
  /** In milliseconds since the epoch. */
  expiresAt: number;
}

/** What a pass is good for. None of it is in the pass, which is valid only if all of it is the same. */
export interface Purpose extends PreviewTarget {
  kind: "ticket" | "cookie";
  /** The only network address that may use it, or "" for any. */
  clientAddress: string;
}

export class Passes {
  private readonly key: Buffer;
  /** The passes whose signature has been verified. A page loads hundreds of files with one cookie. */
  private readonly genuine = new Map<string, Pass>();

  constructor(masterKey: Uint8Array) {
    this.key = keyFor(masterKey, "preview passes");
  }

  issue(purpose: Purpose, tokenId: string, expiresAt: number): string {
    const claims = `${tokenId}.${expiresAt}.${randomId()}`;
    return `${claims}.${this.sign(purpose, claims)}`;
  }

  /** Undefined unless `text` was issued for this purpose, and has not expired. */
  check(purpose: Purpose, text: string): Pass | undefined {
    const key = `${describe(purpose)} ${text}`;
    const pass = this.genuine.get(key) ?? this.verify(purpose, text);
    if (!pass) return undefined;
    if (this.genuine.size >= MAX_REMEMBERED) this.genuine.clear();
    this.genuine.set(key, pass);
    return pass.expiresAt > Date.now() ? pass : undefined;
  }

  private verify(purpose: Purpose, text: string): Pass | undefined {
    const [, claims, tokenId = "", expiry, id = "", signature = ""] = PASS_FORM.exec(text) ?? [];
    if (!claims || !timingSafeEqual(Buffer.from(signature), Buffer.from(this.sign(purpose, claims)))) return undefined;
    return { id, tokenId, expiresAt: Number(expiry) };
  }

  private sign(purpose: Purpose, claims: string): string {
    return createHmac("sha256", this.key)
      .update(`${describe(purpose)} ${claims}`)
      .digest("base64url");
  }
}

function describe({ kind, sessionId, port, clientAddress }: Purpose): string {
  return `${kind} ${sessionId} ${port} ${clientAddress}`;
}
