// The proxies through which the gateway itself may have to go: HTTPS_PROXY and HTTP_PROXY.
import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { unescape as decodePercents } from "node:querystring";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatTarget, HTTP_PORT, HTTPS_PORT, type Target } from "#lib/network/target.js";
import type { Header } from "../proxy/headers.js";

export interface NextProxy extends Target {
  isSecure: boolean;
  /** Its credentials, if it has any. */
  headers: Header[];
}

/** The error does not repeat the text, which may hold a password. */
export function parseProxyUrl(text: string): NextProxy {
  const spelled = text.includes("://") ? text : `http://${text}`;
  if (!/^https?:/i.test(spelled) || !URL.canParse(spelled)) throw new Error("it is not an http or https URL.");
  const { protocol, hostname, port, username, password } = new URL(spelled);
  const isSecure = protocol === "https:";
  const credentials = Buffer.from(`${decodePercents(username)}:${decodePercents(password)}`).toString("base64");
  return {
    host: hostname,
    port: Number(port) || (isSecure ? HTTPS_PORT : HTTP_PORT),
    isSecure,
    headers: username ? [["Proxy-Authorization", `Basic ${credentials}`]] : [],
  };
}

/** Has the proxy at the other end of `socket` connect it to the target. */
export async function tunnelThrough(
  socket: Socket,
  proxy: NextProxy,
  target: Target,
  signal: AbortSignal,
): Promise<void> {
  const path = formatTarget(target);
  const headers = ["Host", path, ...proxy.headers.flat()];
  const request = httpRequest({ method: "CONNECT", path, headers, createConnection: () => socket });
  request.on("error", () => {}).end();
  const [answer, , head] = (await once(request, "connect", { signal })) as [IncomingMessage, Socket, Buffer];
  if (answer.statusCode !== 200) {
    const status = `${answer.statusCode} ${printable(answer.statusMessage ?? "", 100)}`;
    throw new NetclodeError("unavailable", `the gateway's own proxy answered ${status}`);
  }
  if (head.length > 0) socket.unshift(head);
}
