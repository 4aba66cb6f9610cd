// The wire for browsers: fetch for unary calls, and a WebSocket for each stream.
import { createConnectTransport } from "@connectrpc/connect-web";
import { NetclodeError } from "../../../lib/base/errors.js";
import { abortable, onAbort } from "../../../lib/base/waiting.js";
import { methodPath } from "../../../lib/rpc/stream.js";
import { callUnary } from "../../../lib/rpc/unary.js";
import { WebSocketLink } from "../../../lib/rpc/websocket-channel.js";
import { ASK_OPERATOR_TO_UPGRADE, type Wire } from "./transport.js";

export function browserWire(url: string, token: string): Wire {
  const baseUrl = url.replace(/\/+$/, "");
  const transport = createConnectTransport({ baseUrl, useBinaryFormat: true });
  const closed = new AbortController();
  return {
    label: "the control plane",
    upgradeAdvice: ASK_OPERATOR_TO_UPGRADE,
    call: (method, request, signal) => callUnary(transport, method, request, { signal, token }),
    async open(method, _isBulk, signal) {
      if (closed.signal.aborted) throw new NetclodeError("canceled", "The client was closed.");
      const socket = new WebSocket(baseUrl.replace(/^http/, "ws") + methodPath(method));
      const link = await abortable(WebSocketLink.connect(socket, token), signal).catch((error: unknown) => {
        socket.close();
        throw error;
      });
      onAbort(
        link.signal,
        onAbort(closed.signal, (error) => link.abort(error)),
      );
      return link;
    },
    close: () => closed.abort(new NetclodeError("canceled", "The client was closed.")),
  };
}
