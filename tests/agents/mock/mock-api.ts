// A model's API on loopback. It holds each step of a turn until the test replies, so the test decides how long a coding
// agent works. It is also the agent's proxy, and as that refuses everything.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import type { Dialect, Reply } from "./dialect.js";

export class MockApi {
  /** The requests that were meant for another host, or for a path that the mock does not have. */
  readonly refused = new Set<string>();
  /** The responses that the coding agent waits for, oldest first. */
  private readonly held = new Set<ServerResponse>();
  private readonly server = createServer((request, response) => {
    // Reading fails if the coding agent is killed in the middle of a request.
    this.handle(request, response).catch(() => response.destroy());
  });

  private constructor(private readonly dialect: Dialect) {
    this.server.on("connect", (request, socket) => {
      this.refused.add(`CONNECT ${request.url}`);
      socket.on("error", () => socket.destroy());
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
  }

  /** It closes when the test ends. */
  static async start(dialect: Dialect) {
    const api = await MockApi.listen(dialect);
    onTestFinished(() => api.close());
    return api;
  }

  /** For use outside a test. The caller closes it. */
  static async listen(dialect: Dialect) {
    const api = new MockApi(dialect);
    await once(api.server.listen(0, "127.0.0.1"), "listening");
    return api;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  get url() {
    return `http://127.0.0.1:${this.server.address().port}`;
  }

  /** Resolves once the coding agent is waiting for the model. */
  async asked() {
    await expect.poll(() => this.held.size, { message: "requests that wait for the model" }).toBeGreaterThan(0);
  }

  /** Waits for the next step of the turn, and answers it. */
  async reply(reply: Reply) {
    await this.asked();
    const [response] = this.held;
    this.held.delete(response);
    this.stream(response, reply);
  }

  /** Another server can pass its requests to this. */
  async handle(request: IncomingMessage, response: ServerResponse) {
    // A request to a proxy has a whole URL in place of the path.
    if (!request.url.startsWith("/") || request.method !== "POST" || !this.dialect.path.test(request.url)) {
      this.refused.add(`${request.method} ${request.url}`);
      response.writeHead(403).end();
      return;
    }
    const body = await json(request);
    if (!this.dialect.isTurn(body)) {
      this.stream(response, { text: '{"title": "A test"}' });
      return;
    }
    this.held.add(response);
    response.on("close", () => this.held.delete(response));
  }

  private stream(response: ServerResponse, reply: Reply) {
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of this.dialect.events(reply, randomUUID().replaceAll("-", ""))) {
      if ("type" in event) response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }
}
