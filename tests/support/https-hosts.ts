// A certificate authority, and HTTPS and HTTP servers that record what they receive, for the tests of the gateway.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer as createHttpServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { isIP, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll } from "vitest";
import { WebSocketServer } from "ws";

const NEW_CERTIFICATE = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(" ");

export class TestCa {
  private readonly folder = mkdtempSync(join(tmpdir(), "ncl-ca-"));
  /** Its certificate, for NODE_EXTRA_CA_CERTS. */
  readonly file = join(this.folder, "ca.crt");
  readonly pem: string;

  constructor() {
    const usage = ["-addext", "keyUsage=critical,keyCertSign"];
    this.pem = this.make("ca", ["-subj", `/CN=test ${randomBytes(4).toString("hex")}`, ...usage]).cert;
  }

  /** A key and a certificate for these names and IP addresses. */
  issue(...names: string[]) {
    const alternatives = names.map((name) => `${isIP(name) ? "IP" : "DNS"}:${name}`).join(",");
    const extensions = ["-addext", `subjectAltName=${alternatives}`, "-addext", "basicConstraints=CA:FALSE"];
    return this.make("host", ["-subj", "/O=test host", "-CA", "ca.crt", "-CAkey", "ca.key", ...extensions]);
  }

  dispose() {
    rmSync(this.folder, { recursive: true, force: true });
  }

  private make(name: string, args: string[]) {
    const files = ["-keyout", `${name}.key`, "-out", `${name}.crt`];
    execFileSync("openssl", [...NEW_CERTIFICATE, ...files, ...args], { cwd: this.folder, stdio: "pipe" });
    const read = (kind: string) => readFileSync(join(this.folder, `${name}.${kind}`), "utf8");
    return { key: read("key"), cert: read("crt") };
  }
}

/** One authority for all the tests of a file. */
export function useTestCa() {
  const ca = new TestCa();
  afterAll(() => ca.dispose());
  return ca;
}

export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

export interface HostOptions {
  /** Where it listens. Default: 127.0.0.1. */
  address?: string;
  /** What sessions call it. Default: host.netclode.internal. */
  name?: string;
  /** From `TestCa.issue`. Without it, the server speaks plain HTTP. */
  tls?: { key: string; cert: string };
}

/**
 * It answers "ok", and echoes each message of a WebSocket. It never echoes a header, since that would bring a secret's
 * value into the session.
 */
export class TestHost {
  /** `body` is kept only for a request that has no handler. */
  readonly requests: (Pick<IncomingMessage, "method" | "url" | "headers" | "socket"> & { body?: string })[] = [];
  /** The connections that are open. */
  readonly sockets = new Set<Socket>();
  readonly server: Server;
  private readonly handlers = new Map<string, Handler>();

  private constructor(private readonly options: HostOptions) {
    const limits = { maxHeaderSize: 1024 * 1024, requestTimeout: 0, keepAliveTimeout: 0 };
    this.server = options.tls ? createHttpsServer({ ...limits, ...options.tls }) : createHttpServer(limits);
    this.server.on("connection", (socket) => {
      this.sockets.add(socket);
      socket.once("close", () => this.sockets.delete(socket));
    });
    this.server.on("request", (request, response) => this.answer(request, response));
    new WebSocketServer({ server: this.server }).on("connection", (socket, request) => {
      this.record(request);
      socket.on("error", () => {}).on("message", (data) => socket.send(`echo ${data}`));
    });
  }

  static async start(options: HostOptions = {}) {
    const host = new TestHost(options);
    await once(host.server.listen({ port: 0, host: options.address ?? "127.0.0.1", backlog: 4096 }), "listening");
    return host;
  }

  get port(): number {
    return this.server.address().port;
  }

  /** HOST:PORT, as a rule or a secret names it. */
  get target() {
    return `${this.options.name ?? "host.netclode.internal"}:${this.port}`;
  }

  get url() {
    return `${this.options.tls ? "https" : "http"}://${this.target}`;
  }

  get last() {
    return this.requests.at(-1);
  }

  /** Has `handler` answer each request whose path starts with `prefix`. Returns the URL of that path. */
  on(prefix: string, handler: Handler) {
    this.handlers.set(prefix, handler);
    return this.url + prefix;
  }

  /** A URL that sends the line "first", and then waits. `response` resolves once it has. */
  held() {
    let url: string;
    const response = new Promise<ServerResponse>((resolve) => {
      url = this.on(`/held-${randomBytes(4).toString("hex")}`, (_request, response) => {
        response.write("first\n");
        resolve(response);
      });
    });
    return { url, response };
  }

  close() {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private record({ method, url, headers, socket }: IncomingMessage) {
    this.requests.push({ method, url, headers, socket });
    return this.last;
  }

  private async answer(request: IncomingMessage, response: ServerResponse) {
    const recorded = this.record(request);
    const [, handler] = [...this.handlers].find(([prefix]) => request.url.startsWith(prefix)) ?? [];
    if (handler) return handler(request, response);
    recorded.body = await text(request).catch(() => undefined);
    response.end("ok");
  }
}
