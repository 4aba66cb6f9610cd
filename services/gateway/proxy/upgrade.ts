// Passes on a request for a WebSocket or the like. Bytes pass unread only once the host has agreed to switch.
import { request as httpRequest, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { joinSockets } from "#lib/host/join-sockets.js";
import { brokenError, type Checked, MAX_HEADER_BYTES, outgoingHeaders } from "./forward.js";
import { endToEndHeaders, formatHead, type Header, pairsOf, without } from "./headers.js";

/** The request must have no body. If this rejects, nothing has been sent to the client. */
export async function forwardUpgrade(request: IncomingMessage, client: Socket, checked: Checked): Promise<void> {
  const { connection, route, isSecure, path } = checked;
  const headers: Header[] = [...outgoingHeaders(request, checked), ["Connection", request.headers.connection ?? ""]];
  const host = await connection.dial(route, isSecure);
  const abandon = (): void => void host.destroy();
  client.once("end", abandon).once("close", abandon);
  await new Promise<void>((resolve, reject) => {
    const outgoing = httpRequest({
      createConnection: () => host,
      method: request.method,
      path,
      headers: headers.flat(),
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    let isAnswered = false;
    outgoing.on("upgrade", (answer, _host, rest) => {
      client.off("end", abandon).off("close", abandon);
      client.write(Buffer.concat([formatHead(statusLineOf(answer), pairsOf(answer.rawHeaders)), rest]));
      connection.carries = "upgrade";
      joinSockets(client, host);
      resolve();
    });
    outgoing.on("response", (answer) => {
      isAnswered = true;
      relayLastAnswer(answer, client);
      answer.once("close", resolve);
    });
    outgoing.on("error", (error) => {
      host.destroy();
      if (!isAnswered) reject(brokenError(route, error));
    });
    outgoing.end();
  });
}

/** No HTTP server reads the client's socket any more, so a further request on it could not be checked. */
function relayLastAnswer(answer: IncomingMessage, client: Socket): void {
  const headers = without(endToEndHeaders(answer.rawHeaders), "transfer-encoding", "trailer");
  client.resume().write(formatHead(statusLineOf(answer), [...headers, ["Connection", "close"]]));
  answer.on("error", () => client.destroy()).pipe(client);
}

function statusLineOf({ statusCode, statusMessage }: IncomingMessage): string {
  return `HTTP/1.1 ${statusCode} ${statusMessage}`;
}

/** The head of the request as it would be without its offer to switch, which any server may ignore. */
export function headWithoutUpgrade({ method, url, httpVersion, rawHeaders }: IncomingMessage): Buffer {
  return formatHead(`${method} ${url} HTTP/${httpVersion}`, without(pairsOf(rawHeaders), "upgrade"));
}
