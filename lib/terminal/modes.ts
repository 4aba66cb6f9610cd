// Follows the settings that programs leave in a terminal, so that they can be set again or undone.
// All strings here hold one character for each byte.

export const FOCUS_REPORTS = 1004;
export const BRACKETED_PASTE = 2004;
export const SIZE_REPORTS = 2048;

const CSI = "\x1b[";
const ALTERNATE_SCREENS = [47, 1047, 1049];
const MOUSE_TRACKING = [9, 1000, 1002, 1003];
const ON_BY_DEFAULT = [7, 25];
const ORIGIN = 6;
const SYNCHRONIZED_UPDATE = 2026;
/** Modes with a lasting effect. Others, such as 3 and 1048, are actions, which must not be repeated. */
const PRIVATE_MODES = new Set([
  ...[1, 5, ORIGIN, 12, 45, 66, 67, 69, FOCUS_REPORTS, 1005, 1006, 1007, 1015, 1016, 1034, 1036, 1039],
  ...[BRACKETED_PASTE, SYNCHRONIZED_UPDATE, 2027, 2031, SIZE_REPORTS, 9001, ...MOUSE_TRACKING, ...ON_BY_DEFAULT],
]);
/** Insert, and automatic newline. */
const ANSI_MODES = [4, 20];
const MAX_STACK_DEPTH = 10;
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
  hasOpenLink?: boolean;
  /** What OSC 9;4 shows in the tab or the task bar. */
  progress?: { kind: string; percent: string } | undefined;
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
  private title: string | undefined;
  /** Some terminals show this one on the tab, and the title on the window. */
  private iconName: string | undefined;
  /** The URL of the working folder, from OSC 7. */
  private folder: string | undefined;
  private readonly savedTitles: (string | undefined)[] = [];
  private readonly savedIconNames: (string | undefined)[] = [];

  /** `onModeSet` hears of each private mode that a program turns on, also if it was on already. */
  constructor(private readonly onModeSet?: (mode: number, wasOn: boolean) => void) {}

  get isOnAlternateScreen(): boolean {
    return this.state.alternateScreen !== undefined;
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

  /** Takes note of one whole sequence from the scanner. */
  observe(sequence: string): void {
    const csi = /^\x1b\[([?<=>]?)([\d;]*)([ !]?[a-z])$/.exec(sequence);
    if (csi) {
      const [, prefix = "", parameters = "", final = ""] = csi;
      this.observeCsi(prefix + final, parameters ? parameters.split(";").map(Number) : []);
    } else if (sequence.startsWith("\x1b]")) this.observeOsc(sequence.slice(2).replace(/(\x07|\x1b\\)$/, ""));
    else if (sequence === "\x1b=" || sequence === "\x1b>") this.state.hasApplicationKeypad = sequence === "\x1b=";
    else if (sequence === "\x1bH") this.state.hasOwnTabStops = true;
    else if (sequence === "\x1bc") this.state = initialState();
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

  /** What a snapshot sends last. The screens, the scroll region and origin mode are the emulator's to restore. */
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
      hasOrigin ? `${CSI}999B` : "",
      ...[...state.ansiModes].map((mode) => `${CSI}${mode}l`),
      state.hasApplicationKeypad ? "\x1b>" : "",
      state.modifyOtherKeys ? `${CSI}>4m` : "",
      state.cursorShape ? `${CSI}0 q` : "",
      ...[...state.colours.keys()].map((key) => `\x1b]${key.startsWith("4;") ? "10" : "1"}${key}\x07`),
      state.hasOpenLink ? "\x1b]8;;\x1b\\" : "",
      state.progress ? osc("9;4", "0;0") : "",
      `${CSI}23;0t`.repeat(this.savedTitles.length),
      `${CSI}0m\x1b(B\x0f`,
    ].join("");
  }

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
        for (const mode of ANSI_MODES)
          if (parameters.includes(mode)) state.ansiModes[command === "h" ? "add" : "delete"](mode);
        break;
      case ">u":
      case "<u":
      case "=u":
        changeKittyKeys(this.kittyStack(), command, first & 0xff, second);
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
        for (const mode of [1, ORIGIN, 7, 25, 66]) state.privateModes.delete(mode);
        state.ansiModes.delete(4);
        state.hasApplicationKeypad = false;
        state.hasScrollRegion = false;
    }
  }

  private observeOsc(body: string): void {
    if (/[\x00-\x1f]/.test(body)) return;
    const { colours } = this.state;
    const [command = "", ...values] = body.split(";");
    const setColour = (key: string, value: string | undefined): void => {
      if (value && /^[\w#:/. ]{1,40}$/.test(value) && (colours.has(key) || colours.size < MAX_COLOURS))
        colours.set(key, value);
    };
    if (command === "0" || command === "1") this.iconName = values.join(";");
    if (command === "0" || command === "2") this.title = values.join(";");
    else if (command === "7") this.folder = values.join(";");
    else if (command === "9" && values[0] === "4") this.setProgress(values[1] || "0", values[2]);
    else if (command === "8") this.state.hasOpenLink = Boolean(values[1]);
    else if (/^1[012]$/.test(command)) setColour(command, values[0]);
    else if (/^11[012]$/.test(command)) colours.delete(command.slice(1));
    else if (command === "4")
      for (let at = 0; at < values.length; at += 2) setColour(`4;${Number(values[at]) & 0xff}`, values[at + 1]);
    else if (command === "104") {
      const keys = values.some(Boolean) ? values.map((index) => `4;${index}`) : [...colours.keys()];
      for (const key of keys) if (key.startsWith("4;")) colours.delete(key);
    }
  }

  /** `which` is 1 for the icon name, 2 for the title and 0 for both. */
  private saveTitles(which: number): void {
    if (which !== 2 && this.savedIconNames.length < MAX_STACK_DEPTH) this.savedIconNames.push(this.iconName);
    if (which !== 1 && this.savedTitles.length < MAX_STACK_DEPTH) this.savedTitles.push(this.title);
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
    if (MOUSE_TRACKING.includes(mode))
      for (const other of MOUSE_TRACKING) if (privateModes.has(other)) privateModes.set(other, false);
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

function osc(command: string, value: string | undefined): string {
  return value === undefined ? "" : `\x1b]${command};${value}\x07`;
}

function changeKittyKeys(stack: number[], command: string, value: number, how: number): void {
  if (command === ">u") {
    if (stack.push(value) > MAX_STACK_DEPTH) stack.splice(1, 1);
  } else if (command === "<u") {
    const left = stack.length - Math.max(1, value);
    stack.length = Math.max(1, left);
    if (left < 1) stack[0] = 0;
  } else {
    const flags = stack.pop() ?? 0;
    stack.push(how === 2 ? flags | value : how === 3 ? flags & ~value : value);
  }
}

function replayKittyKeys([base, ...pushed]: number[]): string {
  return (base ? `${CSI}=${base};1u` : "") + pushed.map((flags) => `${CSI}>${flags}u`).join("");
}

function undoKittyKeys([base, ...pushed]: number[]): string {
  return (pushed.length > 0 ? `${CSI}<${pushed.length}u` : "") + (base ? `${CSI}=0;1u` : "");
}
