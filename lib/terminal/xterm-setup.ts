// What every xterm.js in netclode needs, in the agent, the CLI and the browser alike.
import type { IUnicodeHandling } from "@xterm/headless";
import { eastAsianWidth } from "get-east-asian-width";
import { correctXterm } from "./xterm-corrections.js";
import { coreOf } from "./xterm-internals.js";

type Width = 0 | 1 | 2;

/** Marks and format characters except the soft hyphen, and the Hangul vowels and finals that join a syllable. */
const ZERO_WIDTH = /(?!\u00ad)[\p{Mn}\p{Me}\p{Cf}\p{Cc}\u1160-\u11ff]/u;
const CACHED_CODE_POINTS = 0x20000;
const UNICODE_VERSION_NAME = "netclode";

/** The terminal must have been made with `allowProposedApi`. */
export function setUpXterm(terminal: { rows: number; cols: number; unicode: IUnicodeHandling }): void {
  useCurrentWidths(terminal.unicode);
  correctXterm(coreOf(terminal));
  limitRepeatCounts(terminal);
}

/** xterm loops as often as a sequence says, so `CSI 2147483647 T` would hang it for an hour. */
function limitRepeatCounts(terminal: { rows: number; cols: number }): void {
  const clamp = (final: string, limit: () => number): void =>
    coreOf(terminal).registerCsiHandler({ final }, ({ params }) => {
      params[0] = Math.min(params[0] ?? 0, limit());
      return false;
    });
  // Scroll down, insert lines and delete lines.
  for (const final of "TLM") clamp(final, () => terminal.rows);
  // Tab forwards and backwards.
  for (const final of "IZ") clamp(final, () => terminal.cols);
  // Repeat the last character.
  clamp("b", () => Math.min(terminal.cols * terminal.rows, 65_535));
}

/** xterm's own tables end at Unicode 11, and give newer emoji one cell where programs and terminals give two. */
function useCurrentWidths(unicode: IUnicodeHandling): void {
  // Holds a width plus one, so that zero means not yet known.
  const cache = new Uint8Array(CACHED_CODE_POINTS);
  const wcwidth = (codePoint: number): Width => {
    const known = cache[codePoint];
    if (known) return (known - 1) as Width;
    const width = ZERO_WIDTH.test(String.fromCodePoint(codePoint)) ? 0 : eastAsianWidth(codePoint);
    cache[codePoint] = width + 1;
    return width;
  };
  unicode.register({
    version: UNICODE_VERSION_NAME,
    wcwidth,
    // Bit 0 joins the character to the previous cell, and bits 1 and 2 are the width of the result.
    charProperties(codePoint, preceding) {
      const width = wcwidth(codePoint);
      const precedingWidth = (preceding >> 1) & 3;
      return width === 0 && precedingWidth > 0 ? (precedingWidth << 1) | 1 : width << 1;
    },
  });
  unicode.activeVersion = UNICODE_VERSION_NAME;
}
