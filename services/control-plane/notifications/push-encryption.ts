// Encrypts a Web Push message so that only the subscribed browser can read it: RFC 8291, in RFC 8188's aes128gcm.
import { createCipheriv, createECDH, ECDH, hkdfSync, randomBytes } from "node:crypto";
import { NetclodeError } from "#lib/base/errors.js";

export const CURVE = "prime256v1";
/** A push message is a single record, and every push service takes one of this size. */
const RECORD_BYTES = 4096;
const PUBLIC_KEY_BYTES = 65;
const AUTH_BYTES = 16;
const LAST_RECORD_MARK = Buffer.of(2);

/** In base64url. */
export interface BrowserKeys {
  p256dh: string;
  auth: string;
}

/** Returns the keys in their usual spelling, or throws if no message could be encrypted with them. */
export function checkBrowserKeys({ p256dh, auth }: BrowserKeys): BrowserKeys {
  const publicKey = Buffer.from(p256dh, "base64url");
  const secret = Buffer.from(auth, "base64url");
  if (publicKey.length !== PUBLIC_KEY_BYTES || !isOnCurve(publicKey)) {
    throw new NetclodeError("invalid", "The subscription's p256dh is not an uncompressed P-256 key in base64url.");
  }
  if (secret.length !== AUTH_BYTES) {
    throw new NetclodeError("invalid", `The subscription's auth is not ${AUTH_BYTES} bytes in base64url.`);
  }
  return { p256dh: publicKey.toString("base64url"), auth: secret.toString("base64url") };
}

/**
 * Returns the request's body. The sender's key and the salt must be new for each message, so only a test gives them.
 */
export function encryptPush(text: string, browser: BrowserKeys, sender = newKeyPair(), salt = randomBytes(16)): Buffer {
  const browserKey = Buffer.from(browser.p256dh, "base64url");
  const senderKey = sender.getPublicKey();
  const context = Buffer.concat([Buffer.from("WebPush: info\0"), browserKey, senderKey]);
  const secret = derive(sender.computeSecret(browserKey), Buffer.from(browser.auth, "base64url"), context, 32);
  const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
  const nonce = derive(secret, salt, "Content-Encoding: nonce\0", 12);

  const sizes = Buffer.alloc(5);
  sizes.writeUInt32BE(RECORD_BYTES, 0);
  sizes.writeUInt8(senderKey.length, 4);
  const cipher = createCipheriv("aes-128-gcm", key, nonce);
  const record = [cipher.update(text, "utf8"), cipher.update(LAST_RECORD_MARK), cipher.final(), cipher.getAuthTag()];
  return Buffer.concat([salt, sizes, senderKey, ...record]);
}

export function derive(secret: Uint8Array, salt: Uint8Array | string, info: Buffer | string, bytes: number): Buffer {
  return Buffer.from(hkdfSync("sha256", secret, salt, info, bytes));
}

function newKeyPair(): ECDH {
  const pair = createECDH(CURVE);
  pair.generateKeys();
  return pair;
}

function isOnCurve(publicKey: Buffer): boolean {
  try {
    ECDH.convertKey(publicKey, CURVE);
    return true;
  } catch {
    return false;
  }
}
