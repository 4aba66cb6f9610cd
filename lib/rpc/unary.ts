// Makes a unary call whose only kind of error is NetclodeError.
import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { NetclodeError } from "#lib/base/errors.js";
import { fromConnectError } from "./status.js";

/** Tells a client which version of HTTP reached the server, and so whether bidirectional streams can. */
export const HTTP_VERSION_HEADER = "netclode-http-version";
/** Tells a client that the server relays CarrierService. It is no word of GetCaller's, since that would take a call. */
export const CARRIER_HEADER = "netclode-carrier";

export type ReadHeader = (name: string) => string | undefined;

export interface UnaryOptions {
  signal?: AbortSignal | undefined;
  token?: string;
  /** Called with the headers of a successful answer. */
  onHeaders?(read: ReadHeader): void;
}

export function bearer(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

export async function callUnary<In extends DescMessage, Out extends DescMessage>(
  transport: Transport,
  method: DescMethodUnary<In, Out>,
  request: MessageInitShape<In>,
  { signal, token, onHeaders }: UnaryOptions,
): Promise<MessageShape<Out>> {
  try {
    const response = await transport.unary(method, signal, undefined, bearer(token), request);
    onHeaders?.((name) => response.header.get(name) ?? undefined);
    return response.message;
  } catch (error) {
    throw signal?.aborted ? NetclodeError.from(signal.reason, "canceled") : fromConnectError(error);
  }
}
