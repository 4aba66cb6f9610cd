// Keeps the emulator at the size that the shell has: this page's, or that of another viewer who is active.
import { signal } from "@preact/signals";
import { FitAddon } from "@xterm/addon-fit";
import type { Terminal } from "@xterm/xterm";
import type { TerminalSize } from "#clients/sdk/index.js";
import { coreOf } from "#lib/terminal/xterm-internals.js";
import { rememberLayout } from "#lib/terminal/xterm-resize.js";
import { MAX_COLS, MAX_ROWS } from "#proto/limits.js";
import { syncScrollbar } from "./scrollback.js";

/**
 * To fit another viewer's larger terminal, the font shrinks down to this size. If that is not enough, the user pans.
 */
const MIN_SHRUNK_FONT_PX = 6;
/** A resize waits this long, so that a drag, a pinch or a sliding keyboard makes programs redraw only once. */
const SETTLE_MS = 80;

export class Sizing {
  /** Set while another viewer's size is in force. */
  readonly foreign = signal<TerminalSize | undefined>(undefined);
  /** What fits the page at the user's font size. */
  own: TerminalSize = { cols: 80, rows: 24 };
  private readonly fit = new FitAddon();
  private readonly observer = new ResizeObserver(() => this.refit());
  /** The sizes that this page has asked for since the agent last caught up. A report of one is not another viewer's. */
  private asked: TerminalSize[] = [];
  private timer: ReturnType<typeof setTimeout> | undefined;
  /**
   * Set once the page has resized the emulator without the agent, as while offline. The output that it missed meanwhile
   * was printed for the earlier layout, so this restores that layout before the output is drawn.
   */
  private undoOwnResizes: (() => void) | undefined;

  /** `ask` returns false when the agent cannot be asked now. Without it, the page only watches, and takes any size. */
  constructor(
    private readonly terminal: Terminal,
    host: HTMLElement,
    private fontSize: number,
    private readonly ask?: (size: TerminalSize) => boolean,
  ) {
    terminal.loadAddon(this.fit);
    this.own = this.measure();
    terminal.resize(this.own.cols, this.own.rows);
    this.observer.observe(host);
  }

  setFontSize(fontSize: number): void {
    if (fontSize === this.fontSize) return;
    this.fontSize = fontSize;
    this.refit();
  }

  /** Makes this page the active viewer. */
  claim(): void {
    this.own = this.measure();
    if (!this.ask) {
      this.resize({ cols: this.terminal.cols, rows: this.terminal.rows });
      return;
    }
    this.foreign.value = undefined;
    this.asked = [...this.asked.slice(-16), this.own];
    if (this.ask(this.own)) return;
    this.afterPendingOutput(() => {
      this.undoOwnResizes ??= rememberLayout(coreOf(this.terminal));
      this.resize(this.own);
    });
  }

  /** Takes the size that the agent reports, after the output that came before the report has been drawn. */
  follow(reported: TerminalSize): void {
    this.afterPendingOutput(() => {
      this.undoOwnResizes?.();
      this.undoOwnResizes = undefined;
      this.resize(clamp(reported));
    });
  }

  /** Call it when the emulator is reset for another shell. */
  forgetLayout(): void {
    this.afterPendingOutput(() => {
      this.undoOwnResizes = undefined;
    });
  }

  dispose(): void {
    this.observer.disconnect();
    clearTimeout(this.timer);
  }

  /** xterm.js parses what is written to it asynchronously, and a new size must not overtake that output. */
  private afterPendingOutput(action: () => void): void {
    this.terminal.write("", action);
  }

  private resize(size: TerminalSize): void {
    this.terminal.resize(size.cols, size.rows);
    if (isSame(size, this.own)) this.asked = [];
    const isOurs = [this.own, ...this.asked].some((ours) => isSame(ours, size));
    this.foreign.value = isOurs ? undefined : size;
    this.scaleFont(this.own);
  }

  private refit(): void {
    this.scaleFont(this.measure());
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const fitting = this.measure();
      const hasOtherPixels = fitting.pixelWidth !== this.own.pixelWidth || fitting.pixelHeight !== this.own.pixelHeight;
      if (!isSame(fitting, this.own) || (hasOtherPixels && !this.foreign.peek())) this.claim();
      else this.scaleFont(fitting);
    }, SETTLE_MS);
  }

  /** Returns the size that fits the page at the user's font size. As a side effect, the font is left at that size. */
  private measure(): TerminalSize {
    this.terminal.options.fontSize = this.fontSize;
    const size = this.fit.proposeDimensions();
    const cell = coreOf(this.terminal)._renderService?.dimensions.device.cell;
    if (!size || !cell || !(size.cols > 2 && size.rows > 1)) return this.own;
    const { cols, rows } = clamp(size);
    // In CSS pixels, as xterm.js's mouse reports are.
    const pixelWidth = Math.round((cols * cell.width) / devicePixelRatio);
    const pixelHeight = Math.round((rows * cell.height) / devicePixelRatio);
    return { cols, rows, pixelWidth, pixelHeight };
  }

  private scaleFont(fitting: TerminalSize): void {
    const foreign = this.foreign.peek() ?? fitting;
    const scale = Math.min(1, fitting.cols / foreign.cols, fitting.rows / foreign.rows);
    const shrunk = Math.max(MIN_SHRUNK_FONT_PX, Math.floor(this.fontSize * scale * 2) / 2);
    this.terminal.options.fontSize = Math.min(this.fontSize, shrunk);
    syncScrollbar(this.terminal);
  }
}

/**
 * Limits a size as the agent does. Otherwise the smaller size that the agent reports would look like another viewer's.
 */
function clamp({ cols, rows }: TerminalSize): TerminalSize {
  return { cols: Math.min(cols, MAX_COLS), rows: Math.min(rows, MAX_ROWS) };
}

function isSame(a: TerminalSize, b: TerminalSize): boolean {
  return a.cols === b.cols && a.rows === b.rows;
}
