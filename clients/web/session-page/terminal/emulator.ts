// The page's xterm.js, set up to match the agent's.
import { WebLinksAddon } from "@xterm/addon-web-links";
import { type ITheme, Terminal } from "@xterm/xterm";
import type { AttachOptions } from "#clients/sdk/index.js";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";
import { MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import type { Toasts } from "../../ui/toasts.js";

const FONTS = 'ui-monospace, "SF Mono", Menlo, "Cascadia Mono", Consolas, "DejaVu Sans Mono", monospace';
const BACKGROUND = "#0c0e12";

/** Ends a half-read sequence, resets the terminal, and then does what xterm.js leaves out of that. */
export const RESET = "\x18\x1bc\x1b[?25h\x1b]104\x07\x1b]110\x07\x1b]111\x07\x1b]112\x07";

const THEME: ITheme = {
  background: BACKGROUND,
  foreground: "#dde2ea",
  cursor: "#5fe39a",
  cursorAccent: BACKGROUND,
  selectionBackground: "#3a5a8c99",
  overviewRulerBorder: BACKGROUND,
  black: "#23272f",
  red: "#f2727a",
  green: "#5fd38d",
  yellow: "#e8c46c",
  blue: "#6caefa",
  magenta: "#cd8cf0",
  cyan: "#5ccfdb",
  white: "#c9cfd9",
  brightBlack: "#717a8a",
  brightRed: "#ff959b",
  brightGreen: "#86eeae",
  brightYellow: "#f7db92",
  brightBlue: "#96c7ff",
  brightMagenta: "#e0b0fa",
  brightCyan: "#8ae6ef",
  brightWhite: "#ffffff",
};

export interface EmulatorHandlers {
  /** The user has clicked a URL that is written out on the screen. */
  openVisibleUrl(url: string): void;
  /** The user has clicked an OSC 8 hyperlink, whose text may differ from its URL. */
  openHyperlink(url: string): void;
  /** A program has asked to put this on the clipboard. */
  offerCopy(text: string): void;
}

export function createEmulator(handlers: EmulatorHandlers): Terminal {
  const terminal = new Terminal({
    allowProposedApi: true,
    scrollback: MAX_SCROLLBACK_LINES,
    fontFamily: FONTS,
    theme: THEME,
    // It also sets the scrollbar's width, and a phone has no columns to spare.
    overviewRuler: { width: 8 },
    macOptionClickForcesSelection: true,
    linkHandler: { activate: (_event, url) => handlers.openHyperlink(url) },
    logLevel: "off",
  });
  setUpXterm(terminal);
  // xterm.js draws no cursor until it has had the focus or switched screens, and a phone may do neither.
  terminal.write("\x1b[?47l");
  terminal.loadAddon(new WebLinksAddon((_event, url) => handlers.openVisibleUrl(url)));
  terminal.parser.registerOscHandler(52, (request) => {
    const encoded = request.slice(request.indexOf(";") + 1);
    // A program that asks for the clipboard is told that it is empty.
    if (encoded === "?") terminal.input(`\x1b]52;c;\x07`, false);
    else if (/^[A-Za-z0-9+/]+={0,2}$/.test(encoded)) offerDecoded(encoded, handlers);
    return true;
  });
  return terminal;
}

/** The handlers that draw an attachment's output. */
export function drawOn(terminal: Terminal, toasts: Toasts): Required<Pick<AttachOptions, "onOutput" | "onReset">> {
  // Given bytes, xterm.js drops some characters that are split between writes.
  let decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return {
    onOutput: (data) => new Promise<void>((drawn) => terminal.write(decoder.decode(data, { stream: true }), drawn)),
    onReset({ missedOutput }) {
      decoder = new TextDecoder("utf-8", { ignoreBOM: true });
      terminal.write(RESET);
      if (missedOutput) toasts.info("Much was printed meanwhile. This is the screen and its last 10,000 lines.");
    },
  };
}

function offerDecoded(encoded: string, { offerCopy }: EmulatorHandlers): void {
  try {
    offerCopy(new TextDecoder().decode(Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0))));
  } catch {
    // Terminals ignore a request that is not base64.
  }
}

/** The text of rows `from` up to `to`, with wrapped rows joined. */
export function textOf(terminal: Terminal, from: number, to: number): string {
  const { active } = terminal.buffer;
  let text = "";
  for (let y = from; y < Math.min(to, active.length); y++) {
    const row = active.getLine(y)?.translateToString(true) ?? "";
    text += active.getLine(y + 1)?.isWrapped ? row : `${row.trimEnd()}\n`;
  }
  return text;
}
