// How the control plane proves to a push service that it is the server to which a browser subscribed: RFC 8292.
import { createECDH, createPrivateKey, type KeyObject, sign } from "node:crypto";
import { isIpAddress } from "#lib/urls/listen-address.js";
import { CURVE, derive } from "./push-encryption.js";

/** Half of what the RFC allows, which leaves room for a clock that is wrong. */
const TOKEN_SECONDS = 12 * 3600;
/** Tokens are used again, since push services cache their checks of them. */
const REUSE_MS = 3_600_000;
/** There are only a few push services, but a user can name any host. */
const MAX_KEPT_TOKENS = 100;
/** Names nobody, and has a form that Apple takes. */
const NO_CONTACT = "mailto:netclode@example.com";
/** Apple refuses a contact at a name that cannot exist on the internet. */
const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|internal|invalid|test|example|lan|home|arpa|svc)\.?$/;

export class Vapid {
  /** An uncompressed point. Every subscription is bound to it, so the way in which it is derived must never change. */
  readonly publicKey: Buffer;
  private readonly privateKey: KeyObject;
  /** By the push service's origin. */
  private readonly kept = new Map<string, { header: string; madeAt: number }>();

  /** `contact` is a mailto: or https: URL, at which a push service can reach the operator. */
  constructor(
    masterKey: Uint8Array,
    private readonly contact: string,
  ) {
    const secret = derive(masterKey, "netclode", "vapid", 32);
    // A private key must be less than the order of the curve. Without its top bit it always is.
    secret.writeUInt8(secret.readUInt8(0) & 0x7f, 0);
    const pair = createECDH(CURVE);
    pair.setPrivateKey(secret);
    this.publicKey = pair.getPublicKey();
    const x = this.publicKey.toString("base64url", 1, 33);
    const y = this.publicKey.toString("base64url", 33);
    const d = secret.toString("base64url");
    this.privateKey = createPrivateKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y, d } });
  }

  /** The Authorization header for a push to `endpoint`. */
  authorization(endpoint: string): string {
    const { origin } = new URL(endpoint);
    const now = Date.now();
    const kept = this.kept.get(origin);
    if (kept && Math.abs(now - kept.madeAt) < REUSE_MS) return kept.header;

    const claims = { aud: origin, exp: Math.floor(now / 1000) + TOKEN_SECONDS, sub: this.contact };
    const signed = `${encode({ typ: "JWT", alg: "ES256" })}.${encode(claims)}`;
    const signature = sign("sha256", Buffer.from(signed), { key: this.privateKey, dsaEncoding: "ieee-p1363" });
    const header = `vapid t=${signed}.${signature.toString("base64url")}, k=${this.publicKey.toString("base64url")}`;
    if (this.kept.size >= MAX_KEPT_TOKENS) this.kept.clear();
    this.kept.set(origin, { header, madeAt: now });
    return header;
  }
}

/** The contact for an operator who has set none. */
export function defaultContact(publicUrl: URL | undefined): string {
  if (!publicUrl || isIpAddress(publicUrl.hostname) || PRIVATE_NAME.test(publicUrl.hostname)) return NO_CONTACT;
  return `https://${publicUrl.hostname}`;
}

function encode(part: object): string {
  return Buffer.from(JSON.stringify(part)).toString("base64url");
}
