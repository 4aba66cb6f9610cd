// Follows the settings that programs leave in a terminal, so that they can be set again or undone.
// All strings here hold one character for each byte.
import { popKittyKeys, pushKittyKeys, replayKittyKeys, setKittyKeys, undoKittyKeys } from "./kitty-keys.js";

export const VISIBLE_CURSOR = 25;
export const SIDE_MARGINS = 69;
export const FOCUS_REPORTS = 1004;
export const BRACKETED_PASTE = 2004;
export const SYNCHRONIZED_UPDATE = 2026;
export const SIZE_REPORTS = 2048;

/** Removes every status that programs have reported. */
export const CLEAR_STATUS = "\x1b]7501;state=clear\x1b\\";

const CSI = "\x1b[";
const ALTERNATE_SCREENS = [47, 1047, 1049];
const MOUSE_TRACKING = [9, 1000, 1002, 1003];
/** Automatic wrapping, and the visible cursor. */
const ON_BY_DEFAULT = [7, VISIBLE_CURSOR];
const ORIGIN = 6;
/** Modes with a lasting effect. Others, such as 3 and 1048, are actions, which must not be repeated. */
const PRIVATE_MODES = new Set([
  ...[1, 5, ORIGIN, 12, 45, 66, 67, SIDE_MARGINS, FOCUS_REPORTS, 1005, 1006, 1007, 1015, 1016, 1034, 1036, 1039],
  ...[BRACKETED_PASTE, SYNCHRONIZED_UPDATE, 2027, 2031, SIZE_REPORTS, 9001, ...MOUSE_TRACKING, ...ON_BY_DEFAULT],
]);
/** Insert, and automatic newline. */
const ANSI_MODES = [4, 20];
/** Application cursor keys, origin, automatic wrapping, the visible cursor and the application keypad. */
const CLEARED_BY_SOFT_RESET = [1, ORIGIN, 7, VISIBLE_CURSOR, 66];
const MAX_SAVED_TITLES = 10;
const MAX_COLOURS = 300;

interface State {
  /** In the order of their last change, since of the mouse modes the last one wins. */
  privateModes: Map<number, boolean>;
  ansiModes: Set<number>;
  alternateScreen?: number | undefined;
  hasApplicationKeypad?: boolean;
  /** The kitty keyboard flags of each screen: the base value, then each that was pushed. */
  kittyKeys: { main: number[]; alternate: number[] };
  modifyOtherKeys?: number;
  cursorShape?: number;
  /** By "4;INDEX" for the palette, or by the number of the OSC that sets a special colour. */
  colours: Map<string, string>;
  hasScrollRegion?: boolean;
  hasOwnTabStops?: boolean;
  isInsideHyperlink?: boolean;
  /** What OSC 9;4 shows in the tab or the task bar. */
  progress?: { kind: string; percent: string } | undefined;
  /** Whether the terminal may hold a program's status, from OSC 7501. */
  hasStatusReports?: boolean;
}

function initialState(): State {
  return {
    privateModes: new Map(),
    ansiModes: new Set(),
    kittyKeys: { main: [0], alternate: [0] },
    colours: new Map(),
  };
}

export class TerminalModes {
  private state = initialState();
  /** The window's title, if a program has set one. */
  title: string | undefined;
  /** Some terminals show this one on the tab, and the title on the window. */
  private iconName: string | undefined;
  /** The URL of the working folder, from OSC 7. */
  private folder: string | undefined;
  private readonly savedTitles: (string | undefined)[] = [];
  private readonly savedIconNames: (string | undefined)[] = [];

  /** `onModeSet` is called for each private mode that a program turns on, also if it was on already. */
  constructor(private readonly onModeSet?: (mode: number, wasOn: boolean) => void) {}

  get isOnAlternateScreen(): boolean {
    return this.state.alternateScreen !== undefined;
  }

  get hasStatusReports(): boolean {
    return this.state.hasStatusReports ?? false;
  }

  get kittyFlags(): number {
    return this.kittyStack().at(-1) ?? 0;
  }

  get modifyOtherKeys(): number {
    return this.state.modifyOtherKeys ?? 0;
  }

  /** Whether a private mode, such as `BRACKETED_PASTE`, is on. */
  isOn(mode: number): boolean {
    return this.state.privateModes.get(mode) ?? ON_BY_DEFAULT.includes(mode);
  }

  /** What a program has set a colour to. `key` is "4;INDEX", "10", "11" or "12". */
  colour(key: string): string | undefined {
    return this.state.colours.get(key);
  }

  /** Updates the settings from one whole sequence that the scanner has found. */
  observe(sequence: string): void {
    const csi = /^\x1b\[([?<=>]?)([\d;]*)([ !]?[a-z])$/.exec(sequence);
    if (csi) {
      const [, prefix = "", parameters = "", final = ""] = csi;
      this.observeCsi(prefix + final, parameters ? parameters.split(";").map(Number) : []);
    } else if (sequence.startsWith("\x1b]")) {
      this.observeOsc(sequence.slice(2).replace(/(\x07|\x1b\\)$/, ""));
    } else if (sequence === "\x1b=" || sequence === "\x1b>") {
      this.state.hasApplicationKeypad = sequence === "\x1b=";
    } else if (sequence === "\x1bH") {
      this.state.hasOwnTabStops = true;
    } else if (sequence === "\x1bc") {
      this.state = initialState();
    }
  }

  /** What a snapshot sends before it draws the main screen. */
  replayBeforeScreens(): string {
    const { progress } = this.state;
    return [
      ...this.savedTitles.map((title) => `${osc("2", title)}${CSI}22;0t`),
      osc("1", this.iconName),
      osc("2", this.title),
      osc("7", this.folder),
      osc("9;4", progress && `${progress.kind};${progress.percent}`),
      ...[...this.state.colours].map(([key, value]) => osc(key, value)),
      replayKittyKeys(this.state.kittyKeys.main),
    ].join("");
  }

  /** What a snapshot sends last. The screens, the scroll region and origin mode are restored from the emulator. */
  replayAfterScreens(): string {
    const { state } = this;
    return [
      ...this.changedPrivateModes()
        .filter(([mode]) => mode !== ORIGIN && mode !== SYNCHRONIZED_UPDATE)
        .map(([mode, isOn]) => `${CSI}?${mode}${isOn ? "h" : "l"}`),
      ...[...state.ansiModes].map((mode) => `${CSI}${mode}h`),
      this.isOnAlternateScreen ? replayKittyKeys(state.kittyKeys.alternate) : "",
      state.hasApplicationKeypad ? "\x1b=" : "",
      state.modifyOtherKeys ? `${CSI}>4;${state.modifyOtherKeys}m` : "",
      state.cursorShape ? `${CSI}${state.cursorShape} q` : "",
    ].join("");
  }

  /** Returns a terminal of `cols` columns to its defaults, without a reset, which would erase its scrollback. */
  undo(cols: number): string {
    const { state } = this;
    const hasOrigin = state.privateModes.get(ORIGIN);
    const tabStops = Array.from({ length: Math.floor((cols - 1) / 8) }, (_, stop) => `${CSI}${stop * 8 + 9}G\x1bH`);
    return [
      this.isOnAlternateScreen ? `${undoKittyKeys(state.kittyKeys.alternate)}${CSI}?${state.alternateScreen}l` : "",
      undoKittyKeys(state.kittyKeys.main),
      // Setting the region sends the cursor home.
      state.hasScrollRegion ? `\x1b7${CSI}r\x1b8` : "",
      state.hasOwnTabStops ? `\x1b7${CSI}3g${tabStops.join("")}\x1b8` : "",
      // Terminals disagree on whether turning one mouse mode off ends the others.
      ...[...state.privateModes]
        .filter(([mode, isOn]) => isOn !== ON_BY_DEFAULT.includes(mode) || MOUSE_TRACKING.includes(mode))
        .map(([mode]) => `${CSI}?${mode}${ON_BY_DEFAULT.includes(mode) ? "h" : "l"}`),
      // Leaving origin mode sends the cursor home, so it is moved to the last row, below whatever is on the screen.
      hasOrigin ? `${CSI}999B` : "",
      ...[...state.ansiModes].map((mode) => `${CSI}${mode}l`),
      state.hasApplicationKeypad ? "\x1b>" : "",
      state.modifyOtherKeys ? `${CSI}>4m` : "",
      state.cursorShape ? `${CSI}0 q` : "",
      ...[...state.colours.keys()].map(resetColour),
      state.isInsideHyperlink ? "\x1b]8;;\x1b\\" : "",
      state.progress ? osc("9;4", "0;0") : "",
      state.hasStatusReports ? CLEAR_STATUS : "",
      `${CSI}23;0t`.repeat(this.savedTitles.length),
      // The default pen, and the ASCII character set.
      `${CSI}0m\x1b(B\x0f`,
    ].join("");
  }

  /** `command` is the sequence without `CSI` and its parameters, such as "?h" for `CSI ? 25 h`. */
  private observeCsi(command: string, parameters: number[]): void {
    const { state } = this;
    const [first = 0, second = 0] = parameters;
    switch (command) {
      case "?h":
      case "?l":
        for (const mode of parameters) this.setPrivateMode(mode, command === "?h");
        break;
      case "h":
      case "l":
        for (const mode of ANSI_MODES) {
          if (!parameters.includes(mode)) continue;
          if (command === "h") state.ansiModes.add(mode);
          else state.ansiModes.delete(mode);
        }
        break;
      case ">u":
        pushKittyKeys(this.kittyStack(), first & 0xff);
        break;
      case "<u":
        popKittyKeys(this.kittyStack(), first & 0xff);
        break;
      case "=u":
        setKittyKeys(this.kittyStack(), first & 0xff, second);
        break;
      case ">m":
      case ">n":
        if (first === 4 || parameters.length === 0) state.modifyOtherKeys = command === ">m" ? Math.min(second, 3) : 0;
        break;
      case " q":
        state.cursorShape = first <= 6 ? first : 0;
        break;
      case "r":
        state.hasScrollRegion = parameters.length > 0;
        break;
      case "g":
        state.hasOwnTabStops = true;
        break;
      case "t":
        if (first === 22) this.saveTitles(second);
        if (first === 23) this.restoreTitles(second);
        break;
      case "!p":
        for (const mode of CLEARED_BY_SOFT_RESET) state.privateModes.delete(mode);
        state.ansiModes.delete(4);
        state.hasApplicationKeypad = false;
        state.hasScrollRegion = false;
    }
  }

  private observeOsc(body: string): void {
    if (/[\x00-\x1f]/.test(body)) return;
    const [command = "", ...values] = body.split(";");
    switch (command) {
      case "0":
        this.title = values.join(";");
        this.iconName = this.title;
        break;
      case "1":
        this.iconName = values.join(";");
        break;
      case "2":
        this.title = values.join(";");
        break;
      case "4":
        // The values are pairs of a palette index and its colour.
        for (let at = 0; at < values.length; at += 2) this.setColour(`4;${Number(values[at]) & 0xff}`, values[at + 1]);
        break;
      case "7":
        this.folder = values.join(";");
        break;
      case "8":
        this.state.isInsideHyperlink = Boolean(values[1]);
        break;
      case "9":
        if (values[0] === "4") this.setProgress(values[1] || "0", values[2]);
        break;
      case "10":
      case "11":
      case "12":
        this.setColour(command, values[0]);
        break;
      case "104":
        this.resetPalette(values);
        break;
      case "7501":
        this.state.hasStatusReports = values[0] !== "state=clear";
        break;
      case "110":
      case "111":
      case "112":
        this.state.colours.delete(command.slice(1));
    }
  }

  private setColour(key: string, value: string | undefined): void {
    const { colours } = this.state;
    if (!value || !/^[\w#:/. ]{1,40}$/.test(value)) return;
    if (colours.has(key) || colours.size < MAX_COLOURS) colours.set(key, value);
  }

  /** With no index, the whole palette is reset. */
  private resetPalette(indexes: string[]): void {
    const { colours } = this.state;
    const keys = indexes.some(Boolean) ? indexes.map((index) => `4;${index}`) : [...colours.keys()];
    for (const key of keys) {
      if (key.startsWith("4;")) colours.delete(key);
    }
  }

  /** `which` is 1 for the icon name, 2 for the title and 0 for both. */
  private saveTitles(which: number): void {
    if (which !== 2 && this.savedIconNames.length < MAX_SAVED_TITLES) this.savedIconNames.push(this.iconName);
    if (which !== 1 && this.savedTitles.length < MAX_SAVED_TITLES) this.savedTitles.push(this.title);
  }

  private restoreTitles(which: number): void {
    if (which !== 2 && this.savedIconNames.length > 0) this.iconName = this.savedIconNames.pop();
    if (which !== 1 && this.savedTitles.length > 0) this.title = this.savedTitles.pop();
  }

  /** The kinds are 0 for none, 1 for running, 2 for failed, 3 for no known end and 4 for paused. */
  private setProgress(kind: string, percent: string | undefined): void {
    const { state } = this;
    if (!/^[0-4]$/.test(kind)) return;
    const kept = kind === "1" ? undefined : state.progress?.percent;
    state.progress = kind === "0" ? undefined : { kind, percent: percent || kept || "0" };
  }

  private setPrivateMode(mode: number, isOn: boolean): void {
    const { privateModes } = this.state;
    if (ALTERNATE_SCREENS.includes(mode)) {
      if (isOn !== this.isOnAlternateScreen) this.state.kittyKeys.alternate = [0];
      this.state.alternateScreen = isOn ? (this.state.alternateScreen ?? mode) : undefined;
    }
    if (!PRIVATE_MODES.has(mode)) return;
    const wasOn = this.isOn(mode);
    if (MOUSE_TRACKING.includes(mode)) {
      for (const other of MOUSE_TRACKING) {
        if (privateModes.has(other)) privateModes.set(other, false);
      }
    }
    // Deleting it first moves it to the end of the map's order.
    privateModes.delete(mode);
    privateModes.set(mode, isOn);
    if (isOn) this.onModeSet?.(mode, wasOn);
  }

  private changedPrivateModes(): [number, boolean][] {
    return [...this.state.privateModes].filter(([mode, isOn]) => isOn !== ON_BY_DEFAULT.includes(mode));
  }

  private kittyStack(): number[] {
    return this.state.kittyKeys[this.isOnAlternateScreen ? "alternate" : "main"];
  }
}

/** The OSC that resets a colour has the number of the one that sets it, plus 100. */
function resetColour(key: string): string {
  return key.startsWith("4;") ? `\x1b]10${key}\x07` : `\x1b]1${key}\x07`;
}

function osc(command: string, value: string | undefined): string {
  return value === undefined ? "" : `\x1b]${command};${value}\x07`;
}
