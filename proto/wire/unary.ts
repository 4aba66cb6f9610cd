// Makes a unary call whose only kind of error is NetclodeError.
import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { NetclodeError } from "../errors.js";
import { fromConnectError } from "./status.js";

/** Tells a client which version of HTTP reached the server, and so whether bidirectional streams can. */
export const HTTP_VERSION_HEADER = "netclode-http-version";

export interface UnaryOptions {
  signal?: AbortSignal | undefined;
  token?: string;
  onHeaders?(headers: Headers): void;
}

export async function callUnary<In extends DescMessage, Out extends DescMessage>(
  transport: Transport,
  method: DescMethodUnary<In, Out>,
  request: MessageInitShape<In>,
  { signal, token, onHeaders }: UnaryOptions,
): Promise<MessageShape<Out>> {
  try {
    const headers: Record<string, string> = token === undefined ? {} : { authorization: `Bearer ${token}` };
    const response = await transport.unary(method, signal, undefined, headers, request);
    onHeaders?.(response.header);
    return response.message;
  } catch (error) {
    throw signal?.aborted ? NetclodeError.from(signal.reason, "canceled") : fromConnectError(error);
  }
}
