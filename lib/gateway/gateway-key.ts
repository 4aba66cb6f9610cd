// The key that the control plane and the gateway share, and all that is derived from it. It is not the master key, so
// a gateway cannot call an agent.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import { NetclodeError } from "#lib/base/errors.js";
import type { SealedSecret } from "./records.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The name under which the control plane dials a gateway. */
export const CONTROL_IDENTITY = "gateway";

/** These are sealed together with the value, so that changing a record cannot send the value elsewhere. */
type SecretScope = Pick<SealedSecret, "owner" | "name" | "hosts">;

export class GatewayKey {
  private readonly key: Buffer;

  /** `source` says where the hex digits were stored, for the error if they are damaged. */
  constructor(hex: string, source: string) {
    if (!/^[0-9a-f]{64}$/.test(hex.trim())) {
      throw new NetclodeError("invalid", `${source} is damaged. Restore it, or remove it and set each secret again.`);
    }
    this.key = Buffer.from(hex.trim(), "hex");
  }

  static generate(): string {
    return randomBytes(32).toString("hex");
  }

  /** With this, the control plane and a gateway prove themselves to each other. */
  forControl(): Buffer {
    return this.derive("control");
  }

  /** With this, a session's agent and a gateway do. */
  forSession(id: string): Buffer {
    return this.derive(`session/${id}`);
  }

  /** The private key of the certificate authority. It is never stored, and every replica has the same one. */
  forAuthority(): Buffer {
    return this.derive("authority");
  }

  seal(scope: SecretScope, value: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.derive("secrets"), nonce).setAAD(encodeScope(scope));
    return Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString("base64");
  }

  /** Undefined if the record was sealed with another key, or has been changed. */
  unseal(secret: SealedSecret): string | undefined {
    const bytes = Buffer.from(secret.sealed, "base64");
    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, this.derive("secrets"), nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(encodeScope(secret)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  private derive(purpose: string): Buffer {
    return createHmac("sha256", this.key).update(purpose).digest();
  }
}

function encodeScope({ owner, name, hosts }: SecretScope): Buffer {
  return Buffer.from(JSON.stringify([owner, name, hosts]));
}
