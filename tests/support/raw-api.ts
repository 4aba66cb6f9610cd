// Calls any method with the stock Connect library, as a program that does not use netclode's SDK would.
import { readdirSync } from "node:fs";
import { ConnectError, createClient } from "@connectrpc/connect";
import {
  createConnectTransport,
  createGrpcTransport,
  createGrpcWebTransport,
  Http2SessionManager,
} from "@connectrpc/connect-node";
import { onTestFinished } from "vitest";
import { fromConnectError } from "#lib/rpc/status.js";

const GENERATED = new URL("../../proto/netclode/v1/", import.meta.url);
const modules = await Promise.all(
  readdirSync(GENERATED)
    .filter((name) => name.endsWith("_pb.ts"))
    .map((name) => import(new URL(name, GENERATED).pathname)),
);

/** Read from the generated code, so that a new method cannot be left out of a test. */
export const ALL_METHODS = modules
  .flatMap(Object.values)
  .filter((value) => value.kind === "service")
  .flatMap(({ methods }) => methods);
/** Only the control plane calls these. */
export const INNER_SERVICES = ["AgentService", "CopierService", "GatewayService", "ReplicaService"];
/** Those that a token opens. */
export const PUBLIC_METHODS = ALL_METHODS.filter(
  ({ parent }) => ![...INNER_SERVICES, "SignOnService"].includes(parent.name),
);

const TRANSPORTS = {
  connect: (options) => createConnectTransport({ ...options, httpVersion: "2" }),
  json: (options) => createConnectTransport({ ...options, httpVersion: "2", useBinaryFormat: false }),
  grpc: createGrpcTransport,
  "grpc-web": (options) => createGrpcWebTransport({ ...options, httpVersion: "2" }),
};
export const PROTOCOLS = Object.keys(TRANSPORTS);

export function rawApi(url: string, token: string, protocol = "connect") {
  const sessionManager = new Http2SessionManager(url);
  onTestFinished(() => sessionManager.abort());
  const authorize = (next) => (request) => {
    if (token) request.header.set("authorization", `Bearer ${token}`);
    return next(request);
  };
  const transport = TRANSPORTS[protocol]({ baseUrl: url, sessionManager, interceptors: [authorize] });
  const client = (service) => createClient(service, transport);

  /** Sends `requests`, reads up to `limit` answers, and returns the error's reason, or "ok". */
  async function call(method, requests, limit: number) {
    const isStreamed = method.methodKind === "bidi_streaming" || method.methodKind === "client_streaming";
    const stream = async function* () {
      yield* requests;
    };
    const done = new AbortController();
    try {
      const input = isStreamed ? stream() : requests[0];
      const response = await client(method.parent)[method.localName](input, { signal: done.signal });
      let count = 0;
      for await (const _ of Symbol.asyncIterator in response ? response : []) if (++count >= limit) break;
      return "ok";
    } catch (error) {
      return fromConnectError(ConnectError.from(error)).reason;
    } finally {
      done.abort();
    }
  }
  return {
    client,
    /** Reads the response to its end. */
    outcome: (method, ...requests) => call(method, requests, Infinity),
    /** For a stream that may have no end. */
    firstOutcome: (method, request) => call(method, [request], 1),
  };
}
