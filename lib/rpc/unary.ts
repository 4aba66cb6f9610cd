// Makes a unary call whose only kind of error is NetclodeError.
import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { NetclodeError } from "#lib/base/errors.js";
import { fromConnectError } from "./status.js";

/** Tells a client which version of HTTP reached the server, and so whether bidirectional streams can. */
export const HTTP_VERSION_HEADER = "netclode-http-version";

export interface UnaryOptions {
  signal?: AbortSignal | undefined;
  token?: string;
  onHttpVersion?(version: string | undefined): void;
}

export function bearer(token: string | undefined): Record<string, string> {
  return token === undefined ? {} : { authorization: `Bearer ${token}` };
}

export async function callUnary<In extends DescMessage, Out extends DescMessage>(
  transport: Transport,
  method: DescMethodUnary<In, Out>,
  request: MessageInitShape<In>,
  { signal, token, onHttpVersion }: UnaryOptions,
): Promise<MessageShape<Out>> {
  try {
    const response = await transport.unary(method, signal, undefined, bearer(token), request);
    onHttpVersion?.(response.header.get(HTTP_VERSION_HEADER) ?? undefined);
    return response.message;
  } catch (error) {
    throw signal?.aborted ? NetclodeError.from(signal.reason, "canceled") : fromConnectError(error);
  }
}
