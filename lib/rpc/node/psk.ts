// The connection to an agent, a copier or a gateway is TLS 1.3 with a pre-shared key, so that each end proves itself without certificates.
import type { ConnectionOptions, TLSSocket, TlsOptions } from "node:tls";

/** OpenSSL ties a key from a callback to the SHA-256 suites, and of those this one runs in hardware. */
const SHARED = { minVersion: "TLSv1.3", ciphers: "TLS_AES_128_GCM_SHA256" } as const;

export function pskServerOptions(sessionId: string, key: Buffer): TlsOptions {
  return pskServerOptionsFor((_socket, identity) => (identity === sessionId ? key : null));
}

/** For a server with many clients. `keyOf` gives the key of whoever a client claims to be, or null. */
export function pskServerOptionsFor(keyOf: (socket: TLSSocket, identity: string) => Buffer | null): TlsOptions {
  return { ...SHARED, pskCallback: keyOf };
}

export function pskClientOptions(sessionId: string, key: Buffer): ConnectionOptions {
  return {
    ...SHARED,
    // With no authority to trust, a server that offers a certificate instead of the key is rejected.
    ca: [],
    checkServerIdentity: () => undefined,
    pskCallback: () => ({ identity: sessionId, psk: key }),
  };
}
