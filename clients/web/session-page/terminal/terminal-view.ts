// One named terminal on the page: an emulator, joined to its shell by a connection.
import { batch, effect, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import { SearchAddon } from "@xterm/addon-search";
import type { Terminal } from "@xterm/xterm";
import type { PredictMode, Viewer } from "#clients/sdk/index.js";
import type { SignedInContext } from "../../context.js";
import { TerminalInput } from "../input/terminal-input.js";
import { createEmulator, drawOn, RESET } from "./emulator.js";
import { askToOpen, openUrl } from "./open-url.js";
import { clearEmulator } from "./scrollback.js";
import { handleShortcut, type ShortcutActions } from "./shortcuts.js";
import { Sizing } from "./sizing.js";
import {
  type Display,
  type Presence,
  TerminalConnection,
  type TerminalState,
  type TerminalTarget,
} from "./terminal-connection.js";
import { TouchGestures } from "./touch.js";

/** Takes the mouse and the main screen back from a program that has gone, so that the user can scroll and select. */
const RELEASE = "\x18\x1b[?1000l\x1b[?47l";

export class TerminalView {
  readonly state: ReadonlySignal<TerminalState>;
  readonly others: ReadonlySignal<Viewer[]>;
  /** False while the reader has scrolled away from the output's end. */
  readonly isFollowing = signal(true);
  /** The search bar or dialog that is open over the terminal, if any. */
  readonly tool = signal<"search" | "select" | "paste" | undefined>(undefined);
  /** Counts the requests for Find, each of which gives its field the focus. */
  readonly findRequests = signal(0);
  readonly terminal: Terminal;
  readonly search = new SearchAddon();
  readonly sizing: Sizing;
  readonly input: TerminalInput;
  private readonly touch: TouchGestures;
  private readonly connection: TerminalConnection;
  private readonly isShown = signal(true);
  private readonly isCovered: Signal<boolean>;
  private readonly stopEffects: (() => void)[];

  constructor(
    private readonly app: SignedInContext,
    host: HTMLElement,
    target: TerminalTarget,
    isCovered: boolean,
  ) {
    this.isCovered = signal(isCovered);
    const { preferences, toasts } = app;
    const terminal = createEmulator({
      openVisibleUrl: (url) => openUrl(app, url),
      openHyperlink: (url) => void askToOpen(app, url, "Open this link?"),
      offerCopy: (text) => toasts.offerCopy(`A program offers ${text.length} characters for the clipboard.`, text),
    });
    this.terminal = terminal;
    terminal.loadAddon(this.search);
    terminal.open(host);
    terminal.textarea?.setAttribute("aria-label", `Terminal ${target.name}. Press Control and ] to leave it.`);
    this.sizing = new Sizing(terminal, host, preferences.fontSize.peek(), (size) => this.connection.resize(size));
    this.connection = new TerminalConnection(app, target, this.display());
    this.state = this.connection.state;
    this.others = this.connection.others;
    this.touch = new TouchGestures(terminal, host, {
      pinch: () => preferences.startZoom(),
      longPress: () => {
        this.tool.value = "select";
      },
    });
    this.input = new TerminalInput(app, terminal, host, {
      sessionId: target.session.id,
      name: target.name,
      isLive: () => this.state.value.kind === "live",
      send: (data) => this.send(data),
      askForPaste: () => {
        this.tool.value = "paste";
      },
    });
    this.listenToEmulator();
    this.stopEffects = [
      effect(() => this.sizing.setFontSize(preferences.fontSize.value)),
      effect(() => {
        terminal.options.screenReaderMode = preferences.usesScreenReader.value;
      }),
      effect(() => this.connection.setPredict(this.predictMode())),
      effect(() => this.connection.setPresence(this.presence())),
      effect(() => {
        if (["exited", "failed"].includes(this.state.value.kind)) terminal.write(RELEASE);
      }),
    ];
    void this.connection.attach();
  }

  /**
   * A terminal behind another tab does no work, and catches up when it is shown. One that a panel covers stays
   * connected, but nobody is looking at it.
   */
  setShown(isShown: boolean, isCovered: boolean): void {
    batch(() => {
      this.isShown.value = isShown;
      this.isCovered.value = isCovered;
    });
  }

  /** Call it after the shell has ended or gone. It attaches to the terminal's present shell, or starts one. */
  restart(): void {
    this.terminal.write(RESET);
    this.sizing.forgetLayout();
    void this.connection.attach();
  }

  /** Types as the keyboard would, so the view returns to the output's end. */
  press(key: string): void {
    this.touch.stop();
    this.input.press(key);
  }

  /** Where the page may not read the clipboard, the user pastes into a field instead. */
  async paste(): Promise<void> {
    await this.input.pasteClipboard();
    this.touch.stop();
  }

  /** Copies the selection. If there is none, it opens the dialog for selecting text. */
  copy(): void {
    if (this.terminal.hasSelection()) void this.app.toasts.copy(this.terminal.getSelection());
    else this.tool.value = "select";
  }

  find(): void {
    this.tool.value = "search";
    this.findRequests.value++;
  }

  clear(): void {
    clearEmulator(this.terminal);
  }

  follow(): void {
    this.touch.stop();
    this.terminal.scrollToBottom();
  }

  /** Detaches. The shell keeps running. */
  dispose(): void {
    for (const stop of this.stopEffects) stop();
    this.input.dispose();
    this.sizing.dispose();
    this.touch.stop();
    this.connection.close();
    this.terminal.dispose();
  }

  private listenToEmulator(): void {
    const { terminal } = this;
    const shortcuts: ShortcutActions = {
      search: () => this.find(),
      clear: () => this.clear(),
      copy: () => this.copy(),
    };
    terminal.attachCustomKeyEventHandler((event) => !handleShortcut(event, shortcuts));
    terminal.onBinary((data) => this.connection.writeReport(Uint8Array.from(data, (byte) => byte.charCodeAt(0))));
    const notePosition = (): void => {
      const { viewportY, baseY } = terminal.buffer.active;
      this.isFollowing.value = viewportY >= baseY;
    };
    terminal.onScroll(notePosition);
    terminal.onRender(notePosition);
  }

  private send(data: string): void {
    try {
      this.connection.write(data);
    } catch (error) {
      this.app.toasts.fail(error);
    }
  }

  /** A screen reader would speak each key twice: as a guess, and as its echo. */
  private predictMode(): PredictMode {
    const { predict, usesScreenReader } = this.app.preferences;
    return predict.value === "auto" && usesScreenReader.value ? "never" : predict.value;
  }

  private presence(): Presence {
    const isShown = this.isShown.value && this.app.isVisible.value;
    return { isShown, hasFocus: isShown && this.app.hasFocus.value && !this.isCovered.value };
  }

  private display(): Display {
    const { terminal, sizing } = this;
    return {
      ...drawOn(terminal, this.app.toasts),
      size: () => sizing.own,
      claimSize: () => sizing.claim(),
      onResize: (size) => sizing.follow(size),
    };
  }
}
