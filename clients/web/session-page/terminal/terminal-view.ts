// One named terminal on the page: an emulator, joined to its shell by an attachment.
import { batch, effect, type Signal, signal } from "@preact/signals";
import { SearchAddon } from "@xterm/addon-search";
import type { Terminal } from "@xterm/xterm";
import type { Attachment, AttachOptions, PredictMode, Session, TerminalSize } from "#clients/sdk/index.js";
import { MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import type { SignedInContext } from "../../context.js";
import { readClipboard } from "../../ui/clipboard.js";
import { errorText } from "../../ui/error-text.js";
import { createEmulator } from "./emulator.js";
import { withCtrl } from "./key-sequences.js";
import { askToOpen, openUrl } from "./open-url.js";
import { handleShortcut, type ShortcutActions } from "./shortcuts.js";
import { Sizing } from "./sizing.js";
import { TouchGestures } from "./touch.js";

/** Ends a half-read sequence, resets the terminal, and then does what xterm.js leaves out of that. */
const RESET = "\x18\x1bc\x1b[?25h\x1b]104\x07\x1b]110\x07\x1b]111\x07\x1b]112\x07";
const MAX_EARLY_INPUT = 65_536;

export type TerminalState =
  | { kind: "connecting" | "live" | "reconnecting" }
  | { kind: "exited"; code: number }
  | { kind: "failed"; message: string };

export class TerminalView {
  readonly state = signal<TerminalState>({ kind: "connecting" });
  /** False while the reader has scrolled away from the output's end. */
  readonly isFollowing = signal(true);
  /** Whether the key row's Ctrl is on. It applies to the next key. */
  readonly isCtrlHeld = signal(false);
  /** The search bar or dialog that is open over the terminal, if any. */
  readonly tool = signal<"search" | "select" | "paste" | undefined>(undefined);
  readonly terminal: Terminal;
  readonly search = new SearchAddon();
  readonly sizing: Sizing;
  private readonly touch: TouchGestures;
  private readonly disposed = new AbortController();
  private readonly isShown = signal(true);
  private readonly isCovered: Signal<boolean>;
  private readonly stopEffects: (() => void)[];
  private attachment: Attachment | undefined;
  /** False during an outage or a suspension. */
  private isConnected = false;
  /** What was typed before the first connection was made. */
  private earlyInput = "";

  constructor(
    private readonly app: SignedInContext,
    host: HTMLElement,
    private readonly target: { session: Session; name: string; cwd: string | undefined },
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
    this.sizing = new Sizing(terminal, host, preferences.fontSize.peek(), (size) => this.askForSize(size));
    this.touch = new TouchGestures(terminal, host, {
      pinch: () => {
        const before = preferences.fontSize.value;
        return (scale) => preferences.setFontSize(before * scale);
      },
      longPress: () => {
        this.tool.value = "select";
      },
    });
    this.listenToEmulator();
    this.stopEffects = [
      effect(() => this.sizing.setFontSize(preferences.fontSize.value)),
      effect(() => {
        terminal.options.screenReaderMode = preferences.usesScreenReader.value;
      }),
      effect(() => {
        const mode = this.predictMode();
        this.attachment?.setPredict(mode);
      }),
      effect(() => this.reportPresence()),
    ];
    window.addEventListener("online", () => this.reportPresence(), { signal: this.disposed.signal });
    void this.attach();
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
    void this.attach();
  }

  /** Types as the keyboard would, so the view returns to the output's end. */
  press(key: string): void {
    this.touch.stop();
    this.terminal.input(key);
  }

  /** Where the page may not read the clipboard, the user pastes into a field instead. */
  async paste(): Promise<void> {
    const text = await readClipboard();
    if (text === undefined) this.tool.value = "paste";
    else this.terminal.paste(text);
    this.touch.stop();
  }

  /** Copies the selection. If there is none, it opens the dialog for selecting text. */
  copy(): void {
    if (this.terminal.hasSelection()) void this.app.toasts.copy(this.terminal.getSelection());
    else this.tool.value = "select";
  }

  follow(): void {
    this.touch.stop();
    this.terminal.scrollToBottom();
  }

  /** Detaches. The shell keeps running. */
  dispose(): void {
    for (const stop of this.stopEffects) stop();
    this.sizing.dispose();
    this.touch.stop();
    // The abort waits for the detach, so that the last input can still arrive.
    const detached = this.attachment?.detach() ?? Promise.resolve();
    void detached.finally(() => this.disposed.abort());
    this.attachment = undefined;
    this.terminal.dispose();
  }

  private listenToEmulator(): void {
    const { terminal } = this;
    const shortcuts: ShortcutActions = {
      search: () => {
        this.tool.value = "search";
      },
      clear: () => terminal.clear(),
      copy: () => this.copy(),
    };
    terminal.attachCustomKeyEventHandler((event) => !handleShortcut(event, shortcuts));
    terminal.onData((data) => {
      const controlled = this.isCtrlHeld.value ? withCtrl(data) : undefined;
      if (controlled !== undefined) this.isCtrlHeld.value = false;
      this.send(controlled ?? data);
    });
    terminal.onBinary((data) => this.attachment?.write(Uint8Array.from(data, (byte) => byte.charCodeAt(0))));
    // xterm.js sends a paste, but also lets it into its hidden field, where a long one freezes the page.
    terminal.textarea?.addEventListener("paste", (event) => event.preventDefault());
    // Android's keyboards compose even Latin letters into words, but a key after Ctrl must go at once.
    terminal.textarea?.addEventListener("compositionupdate", ({ data }) => {
      if (!this.isCtrlHeld.value || !data) return;
      this.press(data.slice(-1));
      // Losing the focus empties the field, which drops the composition.
      setTimeout(() => {
        terminal.blur();
        terminal.focus();
      });
    });
    const notePosition = (): void => {
      const { viewportY, baseY } = terminal.buffer.active;
      this.isFollowing.value = viewportY >= baseY;
    };
    terminal.onScroll(notePosition);
    terminal.onRender(notePosition);
  }

  private send(data: string): void {
    try {
      if (this.attachment) this.attachment.write(data);
      else if (this.state.value.kind === "connecting") this.keepEarlyInput(data);
    } catch (error) {
      this.app.toasts.fail(error);
    }
  }

  private keepEarlyInput(data: string): void {
    if (this.earlyInput.length + data.length <= MAX_EARLY_INPUT) this.earlyInput += data;
    else this.app.toasts.fail("That is too much to send before the terminal has connected. Paste it again.");
  }

  private askForSize(size: TerminalSize): boolean {
    this.attachment?.resize(size);
    return this.attachment !== undefined && this.state.peek().kind === "live";
  }

  /** A screen reader would speak each key twice: as a guess, and as its echo. */
  private predictMode(): PredictMode {
    const { predict, usesScreenReader } = this.app.preferences;
    return predict.value === "auto" && usesScreenReader.value ? "never" : predict.value;
  }

  /** Whether the user is looking at this terminal. If so, the agent takes results as seen, and notifies nobody. */
  private hasFocus(): boolean {
    const { isVisible, hasFocus } = this.app;
    return this.isShown.value && isVisible.value && hasFocus.value && !this.isCovered.value;
  }

  private reportPresence(): void {
    const hasFocus = this.hasFocus();
    // Gaining the focus waits for the connection, because the agent does not take a reconnect as a sign of the user.
    // Losing it comes before the suspension, because a phone may freeze the page before its connection has closed.
    if (this.isConnected || !hasFocus) this.attachment?.setFocus(hasFocus);
    if (this.isShown.value && this.app.isVisible.value) {
      this.attachment?.resume();
    } else if (this.attachment) {
      this.isConnected = false;
      this.attachment.suspend();
    }
  }

  private async attach(): Promise<void> {
    const { session, name, cwd } = this.target;
    const { own } = this.sizing;
    this.state.value = { kind: "connecting" };
    try {
      const attachment = await this.app.client.terminals.attach(session, {
        ...this.handlers(),
        terminal: name,
        cwd,
        size: own,
        scrollback: MAX_SCROLLBACK_LINES,
        answersQueries: true,
        predict: this.predictMode(),
        hasFocus: this.hasFocus(),
        // Only the Resume button resumes, so that opening a terminal cannot undo someone's pause.
        keepPaused: true,
        signal: this.disposed.signal,
      });
      this.attachment = attachment;
      attachment.setPredict(this.predictMode());
      if (this.sizing.own !== own) this.sizing.claim();
      if (this.earlyInput) attachment.write(this.earlyInput);
      this.earlyInput = "";
      this.reportPresence();
      const end = await attachment.done;
      if (end.kind === "exited") this.state.value = { kind: "exited", code: end.code };
    } catch (error) {
      this.state.value = { kind: "failed", message: errorText(error) };
    } finally {
      this.attachment = undefined;
      this.earlyInput = "";
    }
  }

  private handlers(): AttachOptions {
    const { terminal, state, sizing } = this;
    const { toasts } = this.app;
    // Given bytes, xterm.js drops some characters that are split between writes.
    let decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const onResize = (size: TerminalSize): void => sizing.follow(size);
    return {
      onOutput: (data) => new Promise<void>((drawn) => terminal.write(decoder.decode(data, { stream: true }), drawn)),
      onReset({ missedOutput }) {
        decoder = new TextDecoder("utf-8", { ignoreBOM: true });
        terminal.write(RESET);
        if (missedOutput) toasts.info("Much was printed meanwhile. This is the screen and its last 10,000 lines.");
      },
      onConnect: ({ size }) => {
        this.isConnected = true;
        this.attachment?.setFocus(this.hasFocus());
        state.value = { kind: "live" };
        onResize(size);
      },
      onDisconnect: () => {
        this.isConnected = false;
        state.value = { kind: "reconnecting" };
      },
      onResize,
      onNotice: (text) => toasts.info(text),
      onOpenLink: (url, { signal }) => askToOpen(this.app, url, "A program asks to open a link", signal),
    };
  }
}
