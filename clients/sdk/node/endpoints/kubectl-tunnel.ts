// Reaches a cluster's control plane through the user's kubectl, so that it needs no ingress.
import { execFile, spawn } from "node:child_process";
import { get } from "node:http";
import type { Socket } from "node:net";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { Deferred } from "#lib/base/waiting.js";
import type { Endpoint, Location } from "./endpoint.js";

const FORWARD = [
  "--namespace=netclode",
  "port-forward",
  "--address=127.0.0.1",
  "--pod-running-timeout=20s",
  "service/control-plane",
  ":api",
];
const READ_TOKEN = [
  "--namespace=netclode-sandboxes",
  "get",
  "secret",
  "admin-token",
  "--output=jsonpath={.data.token}",
];
/** Long enough for a credential plugin that opens a browser. */
const KUBECTL_TIMEOUT_MS = 60_000;
const PROBE_TIMEOUT_MS = 2_000;
const MAX_ERROR_LENGTH = 4_000;
/** Ends kubectl when stdin closes, which happens even if this process is killed. */
const UNTIL_STDIN_CLOSES = '"$@" </dev/null & exec >/dev/null 2>&1; read -r _; kill $!; wait';

interface Tunnel {
  url: Promise<string>;
  close(): void;
}

export class KubectlTunnel implements Endpoint {
  readonly label: string;
  readonly advice: string;
  private tunnel: Tunnel | undefined;
  private readonly closing = new AbortController();

  /** Without a token it reads the cluster's first admin token, which is never written to this machine's disk. */
  constructor(
    private readonly context: string,
    private token: string | undefined,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.label = `the control plane of the context ${printable(context, 100)}`;
    this.advice = `See \`kubectl --context ${printable(context, 100)} -n netclode get pods\`.`;
  }

  async locate(): Promise<Location> {
    const [url, token] = await Promise.all([this.openUnlessReady(), this.token ?? this.readAdminToken()]);
    this.token = token;
    return { url, token };
  }

  close(): void {
    this.closing.abort();
    this.tunnel?.close();
  }

  /**
   * Returns the tunnel's URL, and opens a new tunnel unless the old one leads to a ready control plane. kubectl stays
   * with one pod, and does not notice when that pod is shutting down.
   */
  private async openUnlessReady(): Promise<string> {
    const url = await this.tunnel?.url.catch(() => undefined);
    if (url && (await isReady(url))) return url;
    this.tunnel?.close();
    this.closing.signal.throwIfAborted();
    this.tunnel = this.open();
    return this.tunnel.url;
  }

  private open(): Tunnel {
    const args = [`--context=${this.context}`, ...FORWARD];
    // kubectl gets a process group of its own, so that it survives Ctrl+C. The command needs the tunnel to clean up.
    const child =
      process.platform === "win32"
        ? spawn("kubectl", args, { env: this.env })
        : spawn("/bin/sh", ["-c", UNTIL_STDIN_CLOSES, "sh", "kubectl", ...args], { env: this.env, detached: true });
    const url = new Deferred<string>();
    const close = (): void => {
      clearTimeout(deadline);
      url.reject(this.failure(errors || "kubectl opened no tunnel"));
      child.stdin.destroy();
      if (process.platform === "win32") child.kill();
    };
    const deadline = setTimeout(close, KUBECTL_TIMEOUT_MS);
    let errors = "";
    let output = "";
    child.on("error", (error) => url.reject(hasCode(error, "ENOENT") ? noKubectl() : error));
    child.stderr.on("close", close);
    child.stderr.on("data", (data) => {
      errors = (errors + data).slice(-MAX_ERROR_LENGTH);
    });
    child.stdout.on("data", (data) => {
      output = (output + data).slice(-MAX_ERROR_LENGTH);
      const address = /Forwarding from (127\.0\.0\.1:\d+) /.exec(output)?.[1];
      if (!address) return;
      clearTimeout(deadline);
      url.resolve(`http://${address}`);
      // An idle client must not keep its program alive.
      for (const handle of [child, ...(child.stdio.slice(0, 3) as Socket[])]) handle.unref();
    });
    return { url: url.promise, close };
  }

  private readAdminToken(): Promise<string> {
    const options = { env: this.env, timeout: KUBECTL_TIMEOUT_MS, signal: this.closing.signal };
    return new Promise((resolve, reject) => {
      execFile("kubectl", [`--context=${this.context}`, ...READ_TOKEN], options, (error, output, errors) => {
        if (!error) resolve(Buffer.from(output, "base64").toString().trim());
        else reject(hasCode(error, "ENOENT") ? noKubectl() : this.failure(errors || "kubectl did not answer"));
      });
    });
  }

  /** Explains kubectl's error output. All but what the user must fix is "unavailable", so a reconnect keeps trying. */
  private failure(errors: string): NetclodeError {
    const lastLine = printable(errors.trim().split("\n").at(-1) ?? "", 300).replace(/^error: |[.?]$/gi, "");
    const explain = (advice: string): string => `Cannot reach ${this.label}: ${lastLine}. ${advice}`;
    if (/kubectl: (command )?not found/.test(lastLine)) return noKubectl();
    if (/context.*(does not exist|not found)/.test(lastLine)) {
      return new NetclodeError("invalid", explain("See `kubectl config get-contexts`, then run `netclode login`."));
    }
    if (/forbidden/i.test(lastLine)) {
      return new NetclodeError(
        "forbidden",
        explain("Ask the operator for access, or for a token to put in NETCLODE_TOKEN."),
      );
    }
    return new NetclodeError(
      "unavailable",
      explain(/NotFound/.test(lastLine) ? `Is netclode installed there? ${this.advice}` : this.advice),
    );
  }
}

function isReady(url: string): Promise<boolean> {
  return new Promise((resolve) => {
    get(`${url}/readyz`, { agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }, (response) => {
      response.resume();
      resolve(response.statusCode === 200);
    }).on("error", () => resolve(false));
  });
}

function noKubectl(): NetclodeError {
  return new NetclodeError(
    "failed",
    "This login needs kubectl, which is not on PATH. Install it, or run `netclode login URL`.",
  );
}
