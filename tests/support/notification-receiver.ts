// A webhook and a Web Push service in one HTTP server. It checks and decrypts pushes as a push service and a browser
// would, and shares no code with the sender.
import { createDecipheriv, createECDH, createHmac, createPublicKey, randomBytes, verify } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

export interface Received {
  /** With the query. */
  path: string;
  headers: IncomingHttpHeaders;
  /** The body, which for a push is decrypted. */
  text: string;
  /** The body parsed, if it is JSON. */
  json?: Record<string, unknown>;
  /** For a push: the claims of its VAPID token. */
  claims?: { aud: string; exp: number; sub: string };
}

/** A status, or a function that answers as it likes, or never. */
export type Answer = number | ((response: ServerResponse) => void);

/** One URL of the receiver. */
export class Inbox {
  /** Every request, whatever it was answered with. */
  readonly received: Received[] = [];
  /** The answers to the next requests, in order. Once they are used up, each request gets `usualAnswer`. */
  readonly answers: Answer[] = [];
  usualAnswer: Answer = 201;

  constructor(readonly url: string) {}

  /** Waits until there have been `count` requests, and returns the last of those. */
  async nth(count: number) {
    await expect.poll(() => this.received.length).toBeGreaterThanOrEqual(count);
    return this.received[count - 1];
  }

  read(_headers: IncomingHttpHeaders, body: Buffer): Pick<Received, "text" | "claims"> {
    return { text: body.toString() };
  }
}

/** A browser's subscription at a push service. */
class PushInbox extends Inbox {
  private readonly keys = createECDH("prime256v1");
  private readonly auth = randomBytes(16);
  /** As `PushSubscription.toJSON()` gives it. */
  readonly subscription = {
    endpoint: this.url,
    expirationTime: null,
    keys: { p256dh: this.keys.generateKeys("base64url"), auth: this.auth.toString("base64url") },
  };

  constructor(
    url: string,
    private readonly serverKey: Uint8Array,
  ) {
    super(url);
  }

  override read(headers: IncomingHttpHeaders, body: Buffer) {
    expect(headers["content-encoding"]).toBe("aes128gcm");
    expect(headers.ttl).toMatch(/^\d+$/);
    expect(headers.urgency ?? "normal").toMatch(/^(very-low|low|normal|high)$/);
    expect(headers.topic ?? "none").toMatch(/^[\w-]{1,32}$/);
    expect(body.length).toBeLessThanOrEqual(4096);
    return { claims: this.checkVapid(headers.authorization), text: this.decrypt(body) };
  }

  /** RFC 8292, with Apple's rule about the subject. */
  private checkVapid(authorization = "") {
    const [, header, payload, signature, key] =
      /^vapid t=([\w-]+)\.([\w-]+)\.([\w-]+), ?k=([\w-]+)$/.exec(authorization) ?? [];
    const point = Buffer.from(this.serverKey);
    expect(key).toBe(point.toString("base64url"));
    const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
    const publicKey = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
    const signed = Buffer.from(`${header}.${payload}`);
    const options = { key: publicKey, dsaEncoding: "ieee-p1363" } as const;
    expect(verify("sha256", signed, options, Buffer.from(signature, "base64url"))).toBe(true);

    const [{ alg }, claims] = [header, payload].map((part) => JSON.parse(Buffer.from(part, "base64url").toString()));
    expect(alg).toBe("ES256");
    expect(claims.aud).toBe(new URL(this.url).origin);
    expect(claims.exp * 1000).toBeGreaterThan(Date.now());
    expect(claims.exp * 1000).toBeLessThanOrEqual(Date.now() + 86_400_000);
    expect(claims.sub).toMatch(/^(mailto:.+@|https:\/\/)[^/]+\.[a-z]+/);
    expect(claims.sub).not.toContain("localhost");
    return claims;
  }

  /** RFC 8291, with each step of HKDF written out. */
  private decrypt(body: Buffer) {
    const hmac = (key: Buffer, ...parts: (Buffer | string)[]) =>
      parts.reduce((mac, part) => mac.update(part), createHmac("sha256", key)).digest();
    const salt = body.subarray(0, 16);
    const senderKey = body.subarray(21, 21 + body[20]);
    const record = body.subarray(21 + body[20]);
    expect(record.length).toBeLessThanOrEqual(body.readUInt32BE(16));

    const shared = hmac(this.auth, this.keys.computeSecret(senderKey));
    const secret = hmac(salt, hmac(shared, "WebPush: info\0", this.keys.getPublicKey(), senderKey, "\x01"));
    const key = hmac(secret, "Content-Encoding: aes128gcm\0\x01").subarray(0, 16);
    const nonce = hmac(secret, "Content-Encoding: nonce\0\x01").subarray(0, 12);
    const decipher = createDecipheriv("aes-128-gcm", key, nonce).setAuthTag(record.subarray(-16));
    const padded = Buffer.concat([decipher.update(record.subarray(0, -16)), decipher.final()]);
    const end = padded.findLastIndex((byte) => byte !== 0);
    expect(padded[end]).toBe(2);
    return padded.subarray(0, end).toString();
  }
}

export class NotificationReceiver {
  url = "";
  private readonly inboxes = new Map<string, Inbox>();
  private readonly faults: unknown[] = [];
  readonly server = createServer(async (request, response) => {
    try {
      const { url: path, headers, method } = request;
      const body = await buffer(request);
      const inbox = this.inboxes.get(path.split("?")[0]);
      expect(inbox, path).toBeDefined();
      expect(method).toBe("POST");
      const content = inbox.read(headers, body);
      const isJson = inbox instanceof PushInbox || headers["content-type"]?.startsWith("application/json");
      inbox.received.push({ path, headers, ...content, json: isJson ? JSON.parse(content.text) : undefined });
      const answer = inbox.answers.shift() ?? inbox.usualAnswer;
      if (typeof answer === "number") response.writeHead(answer).end();
      else answer(response);
    } catch (error) {
      // A sender that is stopped may cut its request short.
      if (request.complete) this.faults.push(error);
      response.writeHead(400).end();
    }
  });

  /** It closes when the test ends, and fails the test if any request was malformed. */
  static async start(host = "127.0.0.1") {
    const receiver = new NotificationReceiver();
    const { server, faults } = receiver;
    await once(server.listen(0, host), "listening");
    receiver.url = `http://${host}:${server.address().port}`;
    onTestFinished(() => {
      server.close().closeAllConnections();
      expect(faults).toEqual([]);
    });
    return receiver;
  }

  /** A new URL for `notifications.add`. */
  webhook() {
    return this.open((url) => new Inbox(url));
  }

  /** A new subscription for `notifications.subscribe`. It takes only pushes that are signed with `serverKey`. */
  browser(serverKey: Uint8Array) {
    return this.open((url) => new PushInbox(url, serverKey));
  }

  private open<Kind extends Inbox>(make: (url: string) => Kind) {
    const path = `/${randomBytes(12).toString("hex")}`;
    const inbox = make(this.url + path);
    this.inboxes.set(path, inbox);
    return inbox;
  }
}
