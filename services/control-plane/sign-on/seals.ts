// Signs what a browser carries from one step of a sign-in to the next, so that any replica can take the next step.
import { createHmac, timingSafeEqual } from "node:crypto";
import { keyFor } from "../auth/derived-key.js";

export class Seals {
  private readonly key: Buffer;

  constructor(masterKey: Uint8Array) {
    this.key = keyFor(masterKey, "single sign-on");
  }

  /** A secret that follows from `text`, and that only a replica can work out. */
  derive(purpose: string, text: string): Buffer {
    return createHmac("sha256", this.key).update(`${purpose} ${text}`).digest();
  }

  /** The browser can read the result, but not change it. */
  seal(purpose: string, value: unknown, lifetimeMs: number): string {
    const content = Buffer.from(JSON.stringify({ value, expiresAt: Date.now() + lifetimeMs })).toString("base64url");
    return `${content}.${this.derive(purpose, content).toString("base64url")}`;
  }

  /** Undefined unless `sealed` was made for this purpose, and has not expired. */
  open<Value>(purpose: string, sealed: string): Value | undefined {
    const [, content, signature] = /^([\w-]+)\.([\w-]{43})$/.exec(sealed) ?? [];
    if (!content || !signature) return undefined;
    if (!timingSafeEqual(Buffer.from(signature, "base64url"), this.derive(purpose, content))) return undefined;
    const { value, expiresAt } = JSON.parse(Buffer.from(content, "base64url").toString());
    return expiresAt > Date.now() ? value : undefined;
  }
}
