// The parts of xterm.js that its API does not expose. Its version is pinned, and the snapshot tests cover each.

/** The attributes of a cell, or those that the next character will get. Each field is packed bits. */
export interface Pen {
  fg: number;
  bg: number;
  extended: { _ext: number; urlId: number };
}

export interface BufferState {
  x: number;
  y: number;
  ybase: number;
  scrollTop: number;
  scrollBottom: number;
  tabs: Record<number, boolean | undefined>;
  savedX: number;
  /** Counted from the top of the scrollback. */
  savedY: number;
  savedCurAttrData: Pen;
}

export interface XtermCore {
  buffers: { active: BufferState; normal: BufferState };
  _inputHandler: { _curAttrData: Pen };
  _charsetService: { glevel: number; _charsets: (Record<string, string | undefined> | undefined)[] };
  _oscLinkService: { getLinkData(id: number): { id?: string; uri: string } | undefined };
  /** The public `write` waits for a timer first, which caps a query's answers at 1,000 a second. */
  writeSync(text: string): void;
  /** Unlike the public method, this hands over the parser's own parameters, which a handler may change. */
  registerCsiHandler(
    id: { final: string; intermediates?: string },
    handler: (parameters: { params: Int32Array }) => boolean,
  ): void;
}

export function coreOf(terminal: object): XtermCore {
  return (terminal as { _core: XtermCore })._core;
}
