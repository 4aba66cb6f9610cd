// Stands between a backend and the real API server, so that a test can break the connection in chosen ways.
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, type ServerResponse } from "node:http";
import { type RequestOptions, request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { CONTEXT } from "./kubectl.js";

export interface Call {
  method: string;
  /** Such as "pods". */
  kind: string;
  isWatch: boolean;
  response: ServerResponse;
  /** Stops passing the answer on, and leaves the connection open. */
  mute(): void;
}

export async function startApiProxy(onTestFinished: (cleanUp: () => Promise<void>) => void) {
  const config = new KubeConfig();
  config.loadFromDefault();
  config.setCurrentContext(CONTEXT);
  const credentials: RequestOptions = {};
  await config.applyToHTTPSOptions(credentials);
  const target = config.getCurrentCluster().server;
  const folder = await mkdtemp(join(tmpdir(), "netclode-proxy-"));

  const proxy = {
    settings: { KUBECONFIG: join(folder, "kubeconfig"), NETCLODE_KUBE_CONTEXT: "proxy" },
    calls: [] as Call[],
    /** Returns true once it has dealt with the call itself. */
    intercept: (_call: Call): boolean | Promise<boolean> => false,
    openWatches: (kind: string) =>
      proxy.calls.filter((call) => call.isWatch && call.kind === kind && !call.response.closed),
  };
  const server = createServer(async (incoming, response) => {
    let isMuted = false;
    const { method = "", url = "" } = incoming;
    const kind = /namespaces\/[^/]+\/(\w+)/.exec(url)?.[1] ?? "";
    const call = { method, kind, isWatch: url.includes("watch=1"), response, mute: () => (isMuted = true) };
    proxy.calls.push(call);
    if (await proxy.intercept(call)) return;
    const headers = { ...incoming.headers, ...credentials.headers, host: new URL(target).host };
    const upstream = request(target + url, { ...credentials, method, headers }, (answer) => {
      if (!isMuted) response.writeHead(answer.statusCode).flushHeaders();
      answer.on("data", (data) => {
        if (!isMuted) response.write(data);
      });
      answer.on("end", () => {
        if (!isMuted) response.end();
      });
    });
    incoming.pipe(upstream.on("error", () => response.destroy()));
    response.on("close", () => upstream.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, "insecure-skip-tls-verify": true };
  const kubeconfig = {
    clusters: [{ name: "proxy", cluster }],
    contexts: [{ name: "proxy", context: { cluster: "proxy" } }],
  };
  await writeFile(proxy.settings.KUBECONFIG, JSON.stringify(kubeconfig));
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await rm(folder, { recursive: true });
  });
  return proxy;
}
