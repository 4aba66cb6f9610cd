// A whole single sign-on. It waits both for a browser on this machine, and for a code to be typed on another.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { abortable, Deferred, finishesWithin } from "#lib/base/waiting.js";
import { Client } from "../client.js";
import type { BegunSignOn } from "../sign-on.js";
import type { NewToken } from "../tokens.js";
import { urlEndpoint } from "./endpoints/endpoint.js";
import { normalizeUrl } from "./endpoints/normalize-login.js";
import type { SignOnOptions } from "./sign-on-options.js";
import { NodeTransport } from "./transport/node-transport.js";

const POLL_MS = 2_000;
const GIVE_UP_MS = 15 * 60_000;
const ANSWER_HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  connection: "close",
};

export function clientWithoutToken(url: string, env: SignOnOptions["env"] = process.env): Client {
  return new Client(new NodeTransport(urlEndpoint(normalizeUrl(url), "", env)));
}

export async function signOn(url: string, { onPrompt, env, signal }: SignOnOptions): Promise<NewToken> {
  const client = clientWithoutToken(url, env);
  const granted = new Deferred<string>();
  let state: string | undefined;
  const server = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split("?")[1]);
    // Any page in any browser can send a request here.
    if (query.get("state") !== state) return void response.writeHead(404, ANSWER_HEADERS).end();
    const error = query.get("error");
    response.writeHead(200, ANSWER_HEADERS).end(error ?? "You are signed in to netclode. You can close this page.");
    if (error) granted.reject(new NetclodeError("unauthenticated", printable(error)));
    else granted.resolve(query.get("grant") ?? "");
  });
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const begun = await client.signOn.begin({ loopbackPort: (server.address() as AddressInfo).port, signal });
    state = begun.state;
    // A browser opens this, so a server must not be able to name a file or a program.
    if (!/^https?:\/\//.test(begun.url))
      throw new NetclodeError("failed", "The control plane's link is no http or https URL.");
    onPrompt({ url: begun.url, codeUrl: begun.codeUrl, code: begun.code });
    return await waitForToken(client, begun, granted.promise, signal);
  } finally {
    server.close();
    // A browser opens spare connections, which would keep the process alive.
    setTimeout(() => server.closeAllConnections(), 200).unref();
    client.close();
  }
}

async function waitForToken(
  client: Client,
  { verifier }: BegunSignOn,
  granted: Promise<string>,
  signal: AbortSignal | undefined,
): Promise<NewToken> {
  const giveUpAt = Date.now() + GIVE_UP_MS;
  while (Date.now() < giveUpAt) {
    const grant = (await abortable(finishesWithin(granted, POLL_MS), signal)) ? await granted : "";
    const token = await client.signOn.finish(verifier, grant, { signal }).catch((error: unknown) => {
      // The user may be busy at the provider, and an outage meanwhile need not end their sign-in.
      if (!hasReason(error, "unavailable")) throw error;
    });
    if (token) return token;
  }
  throw new NetclodeError("timeout", "Nobody has signed in within 15 minutes. Start again.");
}
