// The questions that programs ask a terminal, the replies to them, and the agent's own answers.
// All strings here hold one character for each byte.

import { VERSION } from "../../../../lib/base/version.js";
import { SIZE_REPORTS, type TerminalModes } from "../../../../lib/terminal/modes.js";
import { hasPixels, type WindowSize } from "../size.js";

const CSI = "\x1b[";
const ST = "\x1b\\";
/** The size in pixels that the agent claims for a cell, when no viewer has said. */
const CELL_WIDTH = 8;
const CELL_HEIGHT = 16;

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
  [/^\x1b\](4;\d+|1\d|52;\w*);\?/, "]"],
  [/^\x1b_G([^;]*,)?a=q/, "_"],
];

const REPLY =
  /\x1b(?:\[(?:\??\d+;\d+(?:;\d+)?R|\??[\d;]+n|[?>][\d;]*c|\??[\d;]+\$y|\?\d+u|>[\d;]+m|\?[\d;]+S|[\d;:]+t|[IO])|[P\]_][^\x07\x1b]+(?:\x07|\x1b\\))/g;

export function replyKindOf(sequence: string): string | undefined {
  return QUERIES.find(([pattern]) => pattern.test(sequence))?.[1];
}

/**
 * Goes through what a terminal sent by itself in `input`, which is replies and reports, and puts what `replace`
 * returns in the place of each. `isTyped` tells whether there was anything else.
 */
export function siftReplies(
  input: Uint8Array,
  replace: (reply: string, kind: string, isTyped: boolean) => string,
): { input: Uint8Array; isTyped: boolean } {
  if (!input.includes(0x1b)) return { input, isTyped: input.length > 0 };
  const text = Buffer.from(input.buffer, input.byteOffset, input.length).toString("latin1");
  const keys = text.replace(REPLY, "");
  const isTyped = keys !== "";
  if (keys.length === text.length) return { input, isTyped };
  const sifted = text.replace(REPLY, (reply) =>
    replace(reply, reply.charAt(reply[1] === "[" ? reply.length - 1 : 1), isTyped),
  );
  return { input: Buffer.from(sifted, "latin1"), isTyped };
}

/** The agent's answer to a query that xterm has none for. Undefined leaves it to xterm. */
export function ownAnswer(query: string, modes: TerminalModes, size: WindowSize): string | undefined {
  if (query.startsWith("\x1b]")) return answerOsc(query, modes);
  if (query.startsWith("\x1bP+q")) return `\x1bP0+r${ST}`;
  if (query === "\x1bZ") return `${CSI}?1;2c`;
  const body = query.slice(2);
  if (/^>0?q$/.test(body)) return `\x1bP>|netclode ${VERSION}${ST}`;
  if (/^=0?c$/.test(body)) return `\x1bP!|00000000${ST}`;
  if (body.endsWith("S")) return `${CSI}${body.split(";")[0]};1;0S`;
  const { cols, rows } = size;
  const width = hasPixels(size) ? size.pixelWidth : cols * CELL_WIDTH;
  const height = hasPixels(size) ? size.pixelHeight : rows * CELL_HEIGHT;
  const answers: Record<string, string> = {
    "?u": `?${modes.kittyFlags}u`,
    "?4m": `>4;${modes.modifyOtherKeys}m`,
    [`?${SIZE_REPORTS}$p`]: `?${SIZE_REPORTS};${modes.isOn(SIZE_REPORTS) ? 1 : 2}$y`,
    "?996n": "?997;1n",
    "11t": "1t",
    "13t": "3;0;0t",
    "14t": `4;${height};${width}t`,
    "15t": `5;${height};${width}t`,
    "16t": `6;${Math.max(1, Math.floor(height / rows))};${Math.max(1, Math.floor(width / cols))}t`,
    "18t": `8;${rows};${cols}t`,
    "19t": `9;${rows};${cols}t`,
  };
  const answer = answers[body.replace(/;\d+t$/, "t")];
  return answer && CSI + answer;
}

/** Claims light text on black, and an empty clipboard. */
function answerOsc(query: string, modes: TerminalModes): string {
  const terminator = query.endsWith("\x07") ? "\x07" : ST;
  const [command = "", ...values] = query
    .slice(2)
    .replace(/\x07$|\x1b\\$/, "")
    .split(";");
  if (command === "52") return `\x1b]52;${values[0]};${terminator}`;
  const answers = values.map((value, at) => {
    if (value !== "?") return "";
    const index = Number(values[at - 1]) & 0xff;
    const key = command === "4" ? `4;${index}` : `${Number(command) + at}`;
    const channels = command === "4" ? paletteColour(index) : key === "11" ? [0, 0, 0] : [229, 229, 229];
    const standard = `rgb:${channels.map((channel) => channel.toString(16).padStart(2, "0").repeat(2)).join("/")}`;
    return `\x1b]${key};${modes.colour(key) ?? standard}${terminator}`;
  });
  return answers.join("");
}

function paletteColour(index: number): number[] {
  if (index >= 232) return Array(3).fill(8 + (index - 232) * 10);
  if (index >= 16)
    return [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6).map((level) => level && 55 + level * 40);
  if (index === 8) return [127, 127, 127];
  return [1, 2, 4].map((bit) => (index & bit ? (index < 8 ? 205 : 255) : 0));
}
