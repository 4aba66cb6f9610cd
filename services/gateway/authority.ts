// The certificate authority that fenced sessions trust, with which the gateway answers as a secret's host.
// The certificate library needs this polyfill to be loaded first.
import "reflect-metadata";
import { createECDH, KeyObject, webcrypto } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";
import type { GatewayKey } from "#lib/gateway/gateway-key.js";
import { isIpAddress, withoutBrackets } from "#lib/network/target.js";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
const HOST_CERTIFICATE_DAYS = 30;
const MAX_CACHED_HOSTS = 1000;
/** Fixed, so that every replica, at every start, makes a certificate that says the same. */
const AUTHORITY_FIELDS = {
  serialNumber: "01",
  name: "CN=netclode gateway",
  notBefore: new Date("2020-01-01"),
  notAfter: new Date("2099-01-01"),
};

export class Authority {
  /** In PEM. */
  readonly certificate: string;
  /** By host, oldest first. */
  private readonly cache = new Map<string, { madeAt: number; context: Promise<SecureContext> }>();

  private constructor(
    own: x509.X509Certificate,
    private readonly keys: webcrypto.CryptoKeyPair,
    /** All hosts' certificates share this pair, which never leaves the process. */
    private readonly hostKeys: webcrypto.CryptoKeyPair,
  ) {
    this.certificate = `${own.toString("pem")}\n`;
  }

  static async open(key: GatewayKey): Promise<Authority> {
    const keys = await importKeyPair(key.forAuthority());
    const own = await x509.X509CertificateGenerator.createSelfSigned({
      ...AUTHORITY_FIELDS,
      signingAlgorithm: ALGORITHM,
      keys,
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
        await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return new Authority(own, keys, await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]));
  }

  /** What a TLS server needs in order to answer as `host`. */
  contextFor(host: string): Promise<SecureContext> {
    const cached = this.cache.get(host);
    if (cached && Math.abs(Date.now() - cached.madeAt) < DAY_MS) return cached.context;
    this.cache.delete(host);
    const [oldest = ""] = this.cache.keys();
    if (this.cache.size >= MAX_CACHED_HOSTS) this.cache.delete(oldest);
    const context = this.issue(host);
    this.cache.set(host, { madeAt: Date.now(), context });
    return context;
  }

  private async issue(host: string): Promise<SecureContext> {
    const certificate = await x509.X509CertificateGenerator.create({
      // A common name may have only 64 characters, and clients go by the alternative name anyway.
      subject: "O=netclode gateway",
      issuer: AUTHORITY_FIELDS.name,
      // A node's clock may be behind this one.
      notBefore: new Date(Date.now() - DAY_MS),
      notAfter: new Date(Date.now() + HOST_CERTIFICATE_DAYS * DAY_MS),
      signingAlgorithm: ALGORITHM,
      publicKey: this.hostKeys.publicKey,
      signingKey: this.keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([
          { type: isIpAddress(host) ? "ip" : "dns", value: withoutBrackets(host) },
        ]),
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        // Python 3.13 refuses a certificate without this.
        await x509.AuthorityKeyIdentifierExtension.create(this.keys.publicKey),
        await x509.SubjectKeyIdentifierExtension.create(this.hostKeys.publicKey),
      ],
    });
    const key = KeyObject.from(this.hostKeys.privateKey).export({ type: "pkcs8", format: "pem" });
    return createSecureContext({ key, cert: certificate.toString("pem") });
  }
}

/** Makes a P-256 key pair of 32 secret bytes. */
async function importKeyPair(secret: Buffer): Promise<webcrypto.CryptoKeyPair> {
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(secret);
  // A point is one byte for its form, and then its two coordinates.
  const point = curve.getPublicKey();
  const x = point.subarray(1, 33).toString("base64url");
  const y = point.subarray(33).toString("base64url");
  const jwk = { kty: "EC", crv: "P-256", x, y };
  const { subtle } = webcrypto;
  return {
    publicKey: await subtle.importKey("jwk", jwk, ALGORITHM, true, ["verify"]),
    privateKey: await subtle.importKey("jwk", { ...jwk, d: secret.toString("base64url") }, ALGORITHM, false, ["sign"]),
  };
}
