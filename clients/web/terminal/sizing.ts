// Keeps the emulator at the size that the shell has: this page's, or that of another viewer who is active.
import { signal } from "@preact/signals";
import { FitAddon } from "@xterm/addon-fit";
import type { Terminal } from "@xterm/xterm";
import { MAX_COLS, MAX_ROWS } from "../../../proto/limits.js";
import type { TerminalSize } from "../../sdk/index.js";

/** A larger terminal shrinks to this, and past it is panned. */
const MIN_SHRUNK_FONT_PX = 6;
/** A drag, a pinch or a sliding keyboard makes programs redraw once, and not at every step. */
const SETTLE_MS = 80;

export class Sizing {
  /** Set while another viewer's size is in force. */
  readonly foreign = signal<TerminalSize | undefined>(undefined);
  /** What fits the page at the user's font size. */
  own: TerminalSize = { cols: 80, rows: 24 };
  private readonly fit = new FitAddon();
  private readonly observer = new ResizeObserver(() => this.refit());
  /** Sizes that this page has asked for since the agent last caught up. Their echoes are not foreign. */
  private asked: TerminalSize[] = [];
  private timer: ReturnType<typeof setTimeout> | undefined;

  /** `ask` returns false when there is no shell to ask. */
  constructor(
    private readonly terminal: Terminal,
    host: HTMLElement,
    private fontSize: number,
    private readonly ask: (size: TerminalSize) => boolean,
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
    this.foreign.value = undefined;
    this.own = this.measure();
    this.asked = [...this.asked.slice(-16), this.own];
    if (!this.ask(this.own)) this.terminal.resize(this.own.cols, this.own.rows);
  }

  /** Takes the size that the agent reports. Call it between the output before and the output after. */
  follow(reported: TerminalSize): void {
    const size = clamp(reported);
    this.terminal.resize(size.cols, size.rows);
    if (isSame(size, this.own)) this.asked = [];
    const isOurs = [this.own, ...this.asked].some((ours) => isSame(ours, size));
    this.foreign.value = isOurs ? undefined : size;
    this.scaleFont(this.own);
  }

  dispose(): void {
    this.observer.disconnect();
    clearTimeout(this.timer);
  }

  private refit(): void {
    this.scaleFont(this.measure());
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const fitting = this.measure();
      if (isSame(fitting, this.own)) this.scaleFont(fitting);
      else this.claim();
    }, SETTLE_MS);
  }

  /** Leaves the font at the user's size. */
  private measure(): TerminalSize {
    this.terminal.options.fontSize = this.fontSize;
    const size = this.fit.proposeDimensions();
    return size && size.cols > 2 && size.rows > 1 ? clamp(size) : this.own;
  }

  private scaleFont(fitting: TerminalSize): void {
    const foreign = this.foreign.peek() ?? fitting;
    const scale = Math.min(1, fitting.cols / foreign.cols, fitting.rows / foreign.rows);
    const shrunk = Math.max(MIN_SHRUNK_FONT_PX, Math.floor(this.fontSize * scale * 2) / 2);
    this.terminal.options.fontSize = Math.min(this.fontSize, shrunk);
  }
}

/** As the agent does. Asking for more would look like another viewer's size. */
function clamp({ cols, rows }: TerminalSize): TerminalSize {
  return { cols: Math.min(cols, MAX_COLS), rows: Math.min(rows, MAX_ROWS) };
}

function isSame(a: TerminalSize, b: TerminalSize): boolean {
  return a.cols === b.cols && a.rows === b.rows;
}
