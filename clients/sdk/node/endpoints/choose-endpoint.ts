// Decides which control plane to use, and with which token.
import { NetclodeError } from "../../../../lib/base/errors.js";
import { ConfigFile } from "./config-file.js";
import { type Endpoint, urlEndpoint } from "./endpoint.js";
import { KubectlTunnel } from "./kubectl-tunnel.js";
import { LocalServer } from "./local-server.js";
import { normalizeToken, normalizeUrl } from "./normalize-login.js";

export interface ConnectOptions {
  url?: string | undefined;
  /** A kubeconfig context to reach through kubectl, instead of a URL. The token defaults to the cluster's first. */
  context?: string | undefined;
  token?: string | undefined;
  /** Default: `process.env`. */
  env?: Record<string, string | undefined> | undefined;
  /** Called when a call has had no answer for two seconds, with a line that says what it waits for. */
  onWait?: ((text: string) => void) | undefined;
}

export function chooseEndpoint({ env = process.env, ...options }: ConnectOptions): Endpoint {
  const typedUrl = options.url ?? (env.NETCLODE_URL?.trim() || undefined);
  const typedToken = options.token ?? (env.NETCLODE_TOKEN?.trim() || undefined);
  const token = typedToken === undefined ? undefined : normalizeToken(typedToken);
  if (options.context !== undefined) return new KubectlTunnel(options.context, token, env);
  if (typedUrl !== undefined && token) return urlEndpoint(normalizeUrl(typedUrl), token);

  const saved = new ConfigFile(env).read();
  const savedUrl = saved.url === undefined ? undefined : normalizeUrl(saved.url);
  const url = typedUrl === undefined ? savedUrl : normalizeUrl(typedUrl);
  if (url === undefined && saved.context) return new KubectlTunnel(saved.context, token ?? saved.token, env);
  if (url === undefined) return new LocalServer(env).endpoint(token);
  // A saved token goes only to the URL that it was saved for.
  const known = token ?? (url === savedUrl ? saved.token : undefined);
  if (known === undefined) {
    throw new NetclodeError(
      "unauthenticated",
      `There is no token for ${url}. Run \`netclode login ${url}\`, or set NETCLODE_TOKEN.`,
    );
  }
  return urlEndpoint(url, normalizeToken(known));
}
