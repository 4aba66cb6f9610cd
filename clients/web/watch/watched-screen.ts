// One terminal for someone who may only watch it: an emulator that takes no input, and follows the terminal's size.
import { effect, signal } from "@preact/signals";
import type { Terminal } from "@xterm/xterm";
import type { Attachment, Client, Session, Viewer } from "#clients/sdk/index.js";
import { ReconnectLoop } from "#clients/sdk/transport/reconnect.js";
import { onAbort } from "#lib/base/waiting.js";
import { MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import type { PageContext } from "../context.js";
import { createEmulator, drawOn } from "../session-page/terminal/emulator.js";
import { askToOpen, openUrl } from "../session-page/terminal/open-url.js";
import { Sizing } from "../session-page/terminal/sizing.js";
import { TouchGestures } from "../session-page/terminal/touch.js";
import { errorText } from "../ui/error-text.js";

export class WatchedScreen {
  readonly isLive = signal(false);
  /** Why the watching is over, once it is. */
  readonly ending = signal<string | undefined>(undefined);
  readonly others = signal<Viewer[]>([]);
  private readonly stopped = new AbortController();
  private readonly terminal: Terminal;
  private readonly sizing: Sizing;

  constructor(
    private readonly page: PageContext,
    host: HTMLElement,
    private readonly name: string,
  ) {
    const { preferences } = page;
    const terminal = createEmulator({
      openVisibleUrl: (url) => openUrl(page, url),
      openHyperlink: (url) => void askToOpen(page, url, "Open this link?"),
      // The copy was meant for whoever works in the terminal.
      offerCopy: () => {},
    });
    terminal.options.disableStdin = true;
    terminal.open(host);
    terminal.textarea?.setAttribute("aria-label", `Terminal ${name}, read-only`);
    // Every key but those that scroll stays the browser's, so that Tab and copying work.
    terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => shiftKey && key.startsWith("Page"));
    this.terminal = terminal;
    this.sizing = new Sizing(terminal, host, preferences.fontSize.peek());
    const touch = new TouchGestures(terminal, host, { pinch: () => preferences.startZoom(), longPress: () => {} });
    const stopFollowing = effect(() => {
      this.sizing.setFontSize(preferences.fontSize.value);
      terminal.options.screenReaderMode = preferences.usesScreenReader.value;
    });
    onAbort(this.stopped.signal, () => {
      stopFollowing();
      touch.stop();
    });
  }

  /** Resolves when the watching is over. */
  async watch(client: Client, session: Session): Promise<void> {
    const { signal } = this.stopped;
    try {
      // An attachment reconnects by itself, but gives up if its first connection cannot be made.
      const attachment = await new ReconnectLoop().run(
        () => this.attach(client, session),
        () => {},
        signal,
      );
      const stopResting = effect(() => (this.page.isVisible.value ? attachment.resume() : attachment.suspend()));
      const end = await attachment.done.finally(stopResting);
      if (end.kind === "exited") this.ending.value = `The shell exited with code ${end.code}.`;
    } catch (error) {
      this.ending.value = errorText(error);
    }
  }

  dispose(): void {
    this.stopped.abort();
    this.sizing.dispose();
    this.terminal.dispose();
  }

  private attach(client: Client, session: Session): Promise<Attachment> {
    const { sizing, isLive } = this;
    return client.terminals.attach(session, {
      ...drawOn(this.terminal, this.page.toasts),
      terminal: this.name,
      readOnly: true,
      scrollback: MAX_SCROLLBACK_LINES,
      signal: this.stopped.signal,
      onResize: (size) => sizing.follow(size),
      onConnect: ({ size }) => {
        isLive.value = true;
        sizing.follow(size);
      },
      onDisconnect: () => {
        isLive.value = false;
      },
      onViewers: (others) => {
        this.others.value = others;
      },
    });
  }
}
