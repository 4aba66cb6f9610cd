// Turns an emulator's cells back into the text and escape sequences that draw them.
//
// xterm's serialize addon is not used: it drops hyperlinks and underline styles, and gets dim text, the cursor after
// a full row and the alternate screen's background wrong.
import type { IBufferCell, IBufferLine, Terminal } from "@xterm/headless";
import { coreOf, type Pen } from "./xterm-internals.js";

/** xterm packs a colour into 26 bits: 24 for its value, and above them two for one of the three kinds below. */
const COLOUR_BITS = 0x3ffffff;
const PALETTE_16 = 1;
const PALETTE_256 = 2;
const RGB = 3;
/** Two bits of `Pen.fg`. */
export const UNDERLINE = 0x10000000;
export const INVERSE = 0x4000000;
/** A bit of `Pen.bg`, which says that `Pen.extended` applies. */
const HAS_EXTENDED = 0x10000000;
/** SGR parameters by their bit in `Pen.fg`: inverse, bold, blink, invisible and struck through. */
const FG_FLAGS = [
  [INVERSE, 7],
  [0x8000000, 1],
  [0x20000000, 5],
  [0x40000000, 8],
  [0x80000000, 9],
] as const;
/** The same for `Pen.bg`: italic, dim and overlined. */
const BG_FLAGS = [
  [0x4000000, 3],
  [0x8000000, 2],
  [0x40000000, 53],
] as const;
/** Bounds a cell that a program has piled combining marks on. */
const MAX_CELL_LENGTH = 32;
/** For each of the character set slots G0 to G3: the byte that names it, and what makes it the active one. */
const CHARSET_SLOTS = ["(", ")", "*", "+"];
const CHARSET_SHIFTS = ["", "\x0e", "\x1bn", "\x1bo"];
const DEFAULT_PEN: Pen = { fg: 0, bg: 0, extended: { _ext: 0, urlId: 0 } };

/** Each method returns what to write, assuming that the results of all earlier calls were written in order. */
export class Painter {
  private readonly cell: IBufferCell & Pen;
  private fg = 0;
  private bg = 0;
  private underline = 0;
  private hyperlinkId = 0;

  /** The terminal that is drawn on starts with the default pen. */
  constructor(private readonly terminal: Terminal) {
    this.cell = terminal.buffer.active.getNullCell() as IBufferCell & Pen;
  }

  /** Switches to `pen`, or to the default one. */
  pen({ fg, bg, extended }: Pen = DEFAULT_PEN): string {
    const underline = bg & HAS_EXTENDED ? extended._ext : 0;
    const hyperlinkId = bg & HAS_EXTENDED ? extended.urlId : 0;
    let out = "";
    if (fg !== this.fg || bg !== this.bg || underline !== this.underline) out += sgr(fg, bg, underline);
    if (hyperlinkId !== this.hyperlinkId) {
      const target = hyperlinkId ? coreOf(this.terminal)._oscLinkService.getLinkData(hyperlinkId) : undefined;
      out += `\x1b]8;${target?.id ? `id=${target.id}` : ""};${target?.uri ?? ""}\x1b\\`;
    }
    this.fg = fg;
    this.bg = bg;
    this.underline = underline;
    this.hyperlinkId = hyperlinkId;
    return out;
  }

  /** Draws the cells from `from` up to `to` over blank ones, starting at the cursor. */
  cells(line: IBufferLine, from = 0, to = this.terminal.cols): string {
    const { cell } = this;
    let out = "";
    let cursor = from;
    for (let x = from; x < to && line.getCell(x, cell); x++) {
      const characters = cell.getChars();
      const background = cell.bg & COLOUR_BITS;
      if (!characters && (background === 0 || x < cursor)) continue;
      if (x > cursor) out += `\x1b[${x - cursor}C`;
      out += this.pen(cell);
      if (characters) {
        out += characters.length > MAX_CELL_LENGTH ? [...characters].slice(0, MAX_CELL_LENGTH).join("") : characters;
        cursor = x + cell.getWidth();
        continue;
      }
      // Cells that were erased in a colour are erased again, since spaces would become part of the text.
      cursor = x;
      while (x + 1 < to && this.isErased(line, x + 1, background)) x++;
      out += `\x1b[${x + 1 - cursor}X`;
    }
    return out;
  }

  /**
   * Moves to column `x` of the current row, which is `line`. No sequence moves the cursor past the last column, where
   * it waits to wrap, so for that position the last character is printed again.
   */
  column(line: IBufferLine | undefined, x: number): string {
    const { cols } = this.terminal;
    if (x < cols || !line) return `\x1b[${x + 1}G`;
    const last = line.getCell(cols - 1)?.getWidth() === 0 ? cols - 2 : cols - 1;
    return `\x1b[${last + 1}G${this.cells(line, last)}`;
  }

  /** Restores the pen and the character sets that the program has chosen. */
  currentPen(): string {
    const core = coreOf(this.terminal);
    const { glevel, _charsets } = core._charsetService;
    const designations = CHARSET_SLOTS.map((slot, level) => designateCharset(slot, _charsets[level]));
    return this.pen(core._inputHandler._curAttrData) + designations.join("") + (CHARSET_SHIFTS[glevel] ?? "");
  }

  /** Whether the cell is empty and has this background. It overwrites `this.cell`. */
  private isErased(line: IBufferLine, x: number, background: number): boolean {
    const { cell } = this;
    return line.getCell(x, cell) !== undefined && !cell.getChars() && (cell.bg & COLOUR_BITS) === background;
  }
}

/** xterm reuses the objects that it hands out, so a pen that is to be kept must be copied. */
export function copyPen({ fg, bg, extended }: Pen): Pen {
  const { _ext, urlId } = bg & HAS_EXTENDED ? extended : DEFAULT_PEN.extended;
  return { fg, bg, extended: { _ext, urlId } };
}

/** Both must come from `copyPen`. */
export function isSamePen(a: Pen, b: Pen): boolean {
  return a.fg === b.fg && a.bg === b.bg && a.extended._ext === b.extended._ext && a.extended.urlId === b.extended.urlId;
}

/** xterm keeps a character set's table but not its name, so the line-drawing and British sets are told by an entry. */
function designateCharset(slot: string, charset: Record<string, string | undefined> | undefined): string {
  if (charset?.q === "─") return `\x1b${slot}0`;
  if (charset?.["#"] === "£") return `\x1b${slot}A`;
  return "";
}

/** Always starts from a reset, because terminals differ in how they turn single attributes off. */
function sgr(fg: number, bg: number, underline: number): string {
  let parameters = "0";
  for (const [bit, parameter] of FG_FLAGS) if (fg & bit) parameters += `;${parameter}`;
  for (const [bit, parameter] of BG_FLAGS) if (bg & bit) parameters += `;${parameter}`;
  const style = (underline >> 26) & 7;
  if (fg & UNDERLINE) parameters += style > 1 ? `;4:${style}` : ";4";
  parameters += colour(fg, 30) + colour(bg, 40);
  // After SGR 59 xterm stores all ones for "no colour of its own".
  const hasUnderlineColour = (underline & COLOUR_BITS) !== COLOUR_BITS;
  return `\x1b[${parameters}${hasUnderlineColour ? colour(underline, 50) : ""}m`;
}

/** The SGR parameters of a colour. `base` is 30 for the text, 40 for the background and 50 for the underline. */
function colour(bits: number, base: number): string {
  const index = bits & 0xff;
  switch ((bits >> 24) & 3) {
    case PALETTE_16:
      // The eight bright colours start 60 above the others.
      return `;${index < 8 ? base + index : base + 60 + (index - 8)}`;
    case PALETTE_256:
      return `;${base + 8};5;${index}`;
    case RGB:
      return `;${base + 8};2;${(bits >> 16) & 0xff};${(bits >> 8) & 0xff};${index}`;
    default:
      return "";
  }
}
