// Gets a browser to the web client, signed in, however this machine reaches the control plane.
import { once } from "node:events";
import { renderUnicodeCompact } from "uqr";
import { Client } from "#clients/sdk/client.js";
import { chooseEndpoint } from "#clients/sdk/node/endpoints/choose-endpoint.js";
import { KubectlTunnel } from "#clients/sdk/node/endpoints/kubectl-tunnel.js";
import { LocalServer } from "#clients/sdk/node/endpoints/local-server.js";
import { NodeTransport } from "#clients/sdk/node/transport/node-transport.js";
import { isLoopback } from "#lib/urls/listen-address.js";
import { signInLink } from "#lib/urls/sign-in-link.js";
import { isSmartTerminal, note, print, warn } from "../console/output.js";
import { waitReporter } from "../console/progress.js";
import { openBrowser } from "./open-browser.js";
import { TunnelProxy } from "./tunnel-proxy.js";

/** How to make the control plane reachable from a phone. */
const PHONE_ADVICE = {
  local:
    "Run `netclode server stop`, then `netclode server start --listen 0.0.0.0:7000` on a network that you trust. Sessions keep running.",
  remote: "Give the control plane an address that it can, as with an ingress, and set NETCLODE_PUBLIC_URL there.",
};

export interface WebFlags {
  url?: string;
  open: boolean;
  qr?: boolean;
}

export async function signInBrowser(session: string | undefined, flags: WebFlags, signal: AbortSignal): Promise<void> {
  const endpoint = chooseEndpoint({ url: flags.url });
  const client = new Client(new NodeTransport(endpoint), waitReporter());
  let proxy: TunnelProxy | undefined;
  try {
    const id = session === undefined ? undefined : (await client.sessions.get(session, { signal })).id;
    const { code, publicUrl, networkUrl } = await client.tokens.createSignInCode({ signal });
    const { url, socketPath } = await endpoint.locate();
    const isLocal = socketPath !== undefined;
    if (!publicUrl && endpoint instanceof KubectlTunnel) proxy = await TunnelProxy.open(endpoint);
    const localUrl = isLocal ? await localBrowserUrl(flags, networkUrl) : undefined;
    const link = signInLink(publicUrl ?? proxy?.url ?? (localUrl || url), code, id);

    print(link);
    if (flags.qr) showQrCode(link, PHONE_ADVICE[isLocal ? "local" : "remote"]);
    else if (flags.open && (await openBrowser(link))) note("Opened in your browser.");
    else if (flags.open || process.stderr.isTTY)
      note("Open the link in a browser. It works once, within five minutes.");
    if (!proxy) return;
    note("The page reaches the cluster through this command. Leave it running, and press Ctrl+C when you are done.");
    if (!signal.aborted) await once(signal, "abort");
  } finally {
    proxy?.close();
    client.close();
  }
}

/** The CLI reaches a local control plane through a Unix socket, which a browser cannot use. */
async function localBrowserUrl({ qr }: WebFlags, networkUrl: string | null | undefined): Promise<string> {
  if (qr && networkUrl) return networkUrl;
  const { url } = await new LocalServer(process.env).start();
  return url;
}

function showQrCode(link: string, advice: string): void {
  const { hostname, protocol } = new URL(link);
  if (isLoopback(hostname)) {
    warn(`No phone can reach ${hostname}, so there is no QR code.`);
    note(advice);
    return;
  }
  // The blocks are the light squares, so they must be light whatever the terminal's theme is.
  const hasColour = isSmartTerminal(process.stderr) && !process.env.NO_COLOR;
  const lines = renderUnicodeCompact(link, { border: 2 }).split("\n");
  process.stderr.write(
    lines.map((line) => (hasColour ? `\x1b[38;5;231;48;5;16m${line}\x1b[0m\n` : `${line}\n`)).join(""),
  );
  note("Scan it with the phone's camera. It works once, within five minutes.");
  if (protocol === "http:") warn("This address is plain HTTP, so others on the network can read what passes.");
}
