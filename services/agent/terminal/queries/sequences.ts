// Recognises the queries that programs send to a terminal, and the replies and reports that a terminal sends back.
// All strings here hold one character for each byte.
import { hasByte } from "#lib/base/find-byte.js";
import { REPLY } from "#lib/terminal/replies.js";

/** Each query, with the kind of its reply: a CSI's final character, or the character that opens a string. */
const QUERIES: readonly (readonly [RegExp, string])[] = [
  [/^\x1b\[\??6n$/, "R"],
  [/^\x1b\[(5|\?996)n$/, "n"],
  [/^\x1b(\[>?0?c|Z)$/, "c"],
  [/^\x1b\[\??\d+\$p$/, "y"],
  [/^\x1b\[\?u$/, "u"],
  [/^\x1b\[\?4m$/, "m"],
  [/^\x1b\[\?\d+;[14](;\d*)*S$/, "S"],
  [/^\x1b\[(1[1345689])(;\d+)?t$/, "t"],
  [/^\x1b(\[>0?q$|\[=0?c$|P[$+]q)/, "P"],
  [/^\x1b\](4;\d+|1\d|52;\w*|7501);\?/, "]"],
  [/^\x1b_G([^;]*,)?a=q/, "_"],
];

/** The kind of reply that `sequence` asks for, or undefined if it is not a query. */
export function replyKindOf(sequence: string): string | undefined {
  return QUERIES.find(([pattern]) => pattern.test(sequence))?.[1];
}

/**
 * Finds the replies and reports in a client's `input`, and puts what `replace` returns in the place of each. `hasKeys`
 * tells whether the input held anything else, which the user must have typed or pasted.
 */
export function replaceReplies(
  input: Uint8Array,
  replace: (reply: string, kind: string, hasKeys: boolean) => string,
): { input: Uint8Array; hasKeys: boolean } {
  if (!hasByte(input, 0x1b)) return { input, hasKeys: input.length > 0 };
  const text = Buffer.from(input.buffer, input.byteOffset, input.length).toString("latin1");
  const keys = text.replace(REPLY, "");
  const hasKeys = keys !== "";
  if (keys.length === text.length) return { input, hasKeys };
  const replaced = text.replace(REPLY, (reply) => replace(reply, kindOfReply(reply), hasKeys));
  return { input: Buffer.from(replaced, "latin1"), hasKeys };
}

function kindOfReply(reply: string): string {
  const isCsi = reply[1] === "[";
  return reply.charAt(isCsi ? reply.length - 1 : 1);
}
