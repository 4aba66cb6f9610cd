// The agent's own answers to the queries that it does not leave to its emulator.
// All strings here hold one character for each byte.

import { VERSION } from "#lib/base/version.js";
import { SIZE_REPORTS, type TerminalModes } from "#lib/terminal/modes.js";
import { hasPixels, type WindowSize } from "../size.js";

const CSI = "\x1b[";
const ST = "\x1b\\";
/** The size in pixels that the agent claims for a cell, when no viewer has said. */
const CELL_WIDTH = 8;
const CELL_HEIGHT = 16;

/** Returns undefined for a query that the emulator is to answer. */
export function builtInAnswer(query: string, modes: TerminalModes, size: WindowSize): string | undefined {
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
  return answer === undefined ? undefined : CSI + answer;
}

/**
 * Answers for colours and the clipboard. It claims an empty clipboard, and light text on black unless the program has
 * set other colours.
 */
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
    const channels = command === "4" ? paletteColour(index) : defaultColour(key);
    const standard = `rgb:${channels.map((channel) => channel.toString(16).padStart(2, "0").repeat(2)).join("/")}`;
    return `\x1b]${key};${modes.colour(key) ?? standard}${terminator}`;
  });
  return answers.join("");
}

/** OSC 11 is the background. The others, such as the text and the cursor, are light. */
function defaultColour(oscNumber: string): number[] {
  return oscNumber === "11" ? [0, 0, 0] : [229, 229, 229];
}

/** Red, green and blue in the 256-colour palette: 16 basic colours, a cube of 6 by 6 by 6, and 24 greys. */
function paletteColour(index: number): number[] {
  if (index >= 232) return Array(3).fill(8 + (index - 232) * 10);
  if (index >= 16) {
    const levels = [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6);
    return levels.map((level) => (level === 0 ? 0 : 55 + level * 40));
  }
  if (index === 8) return [127, 127, 127];
  const brightness = index < 8 ? 205 : 255;
  return [1, 2, 4].map((bit) => (index & bit ? brightness : 0));
}
