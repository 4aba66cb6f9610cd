// Keeps one terminal attached for the page. It waits out an outage, rests while nobody looks, and before it rests or
// closes, it delivers what the user has typed.
import { signal } from "@preact/signals";
import type { Attachment, AttachOptions, PredictMode, Session, TerminalSize, Viewer } from "#clients/sdk/index.js";
import { ReconnectLoop } from "#clients/sdk/transport/reconnect.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { finishesWithin } from "#lib/base/waiting.js";
import { REPLY } from "#lib/terminal/replies.js";
import { MAX_SCROLLBACK_LINES, STALE_INPUT_MS } from "#proto/limits.js";
import type { SignedInContext } from "../../context.js";
import { errorText } from "../../ui/error-text.js";
import { askToOpen } from "./open-url.js";

const MAX_EARLY_INPUT = 65_536;
const MOUSE_REPORT = "\x1b[<";

export type TerminalState =
  | { kind: "connecting" | "live" | "reconnecting" }
  | { kind: "exited"; code: number }
  /** It is "refused" if there never was a shell, and trying again cannot help. */
  | { kind: "failed" | "refused"; message: string };

export interface TerminalTarget {
  session: Session;
  name: string;
  /** Where its shell starts, if it has none. */
  cwd: string | undefined;
  /** Runs before the first shell is attached, and may throw to refuse that. */
  check: (() => Promise<void>) | undefined;
}

/** Where the output goes. */
export interface Display extends Required<Pick<AttachOptions, "onOutput" | "onReset" | "onResize">> {
  /** The size that fits the page now. */
  size(): TerminalSize;
  /** Makes the page the active viewer, at that size. */
  claimSize(): void;
}

export interface Presence {
  /** False while the page is hidden, or the terminal is behind another tab. */
  isShown: boolean;
  /** Whether the user is looking at this terminal. If so, the agent takes results as seen, and notifies nobody. */
  hasFocus: boolean;
}

export class TerminalConnection {
  readonly state = signal<TerminalState>({ kind: "connecting" });
  /** The other users who are attached. */
  readonly others = signal<Viewer[]>([]);
  private readonly stopped = new AbortController();
  /** An attachment reconnects by itself, but gives up if its first connection cannot be made. This repeats that one. */
  private readonly firstTries = new ReconnectLoop();
  private opening: Promise<Attachment> | undefined;
  private attachment: Attachment | undefined;
  /** False during an outage or a suspension. */
  private isConnected = false;
  private presence: Presence = { isShown: true, hasFocus: false };
  private predict: PredictMode = "never";
  /** What was typed before the first connection was made, and when that began. */
  private earlyInput: { text: string; typedAt: number } | undefined;
  /** How much the emulator has sent by itself since the user's last key. Losing that is not worth a warning. */
  private reportBytes = 0;
  /** Set while the connection is kept only in order to deliver input. */
  private flushing: Promise<void> | undefined;

  /** `display` is dropped when the connection is closed. */
  constructor(
    private readonly app: SignedInContext,
    private readonly target: TerminalTarget,
    private display: Display | undefined,
  ) {
    app.unsentInput.watch(() => this.hasUnsentInput, this.stopped.signal);
    window.addEventListener("online", () => this.followPresence(), { signal: this.stopped.signal });
  }

  /** Attaches to the terminal's present shell, or starts one. It resolves when that attachment is over. */
  async attach(): Promise<void> {
    this.state.value = { kind: "connecting" };
    try {
      const isFirst = this.opening === undefined;
      this.opening = this.open(isFirst ? this.target.check : undefined);
      const attachment = await this.opening;
      const end = await attachment.done;
      if (end.kind === "exited") this.state.value = { kind: "exited", code: end.code };
    } catch (error) {
      if (!this.isConnected) this.warnOfUnsentInput();
      const isRefused = !this.attachment && hasReason(error, "invalid", "limit", "not-found");
      this.state.value = { kind: isRefused ? "refused" : "failed", message: errorText(error) };
    } finally {
      this.others.value = [];
      this.attachment = undefined;
      this.earlyInput = undefined;
      this.isConnected = false;
    }
  }

  /** Throws if too much is waiting to be sent. */
  write(text: string): void {
    const isTyped = !text.startsWith(MOUSE_REPORT) && text.replace(REPLY, "") !== "";
    if (this.attachment) {
      this.attachment.write(text);
      this.reportBytes = isTyped ? 0 : this.reportBytes + text.length;
    } else if (isTyped && ["connecting", "reconnecting"].includes(this.state.peek().kind)) {
      this.keepEarlyInput(text);
    }
  }

  /** For the oldest kind of mouse report, which is not text. */
  writeReport(bytes: Uint8Array): void {
    this.attachment?.write(bytes);
    this.reportBytes += bytes.length;
  }

  /** Returns false if the agent cannot be asked now. */
  resize(size: TerminalSize): boolean {
    this.attachment?.resize(size);
    return this.attachment !== undefined && this.state.peek().kind === "live";
  }

  setPredict(mode: PredictMode): void {
    this.predict = mode;
    this.attachment?.setPredict(mode);
  }

  setPresence(presence: Presence): void {
    this.presence = presence;
    if (!presence.isShown && this.hasUnsentInput) this.flushing ??= this.flush();
    this.followPresence();
  }

  /** Detaches, once the input has arrived or has grown too old. The shell keeps running. */
  close(): void {
    this.display = undefined;
    if (!this.hasUnsentInput) {
      void this.detach();
      return;
    }
    this.setPresence({ isShown: false, hasFocus: false });
    const closing = (async (): Promise<void> => {
      await this.flushing;
      this.warnOfUnsentInput();
      await this.detach();
    })();
    this.app.unsentInput.addDelivery(this.target, closing);
  }

  private get hasUnsentInput(): boolean {
    if (this.stopped.signal.aborted) return false;
    return this.earlyInput !== undefined || (this.attachment?.unconfirmedBytes ?? 0) > this.reportBytes;
  }

  private async open(check: TerminalTarget["check"]): Promise<Attachment> {
    // What was typed before the user left this terminal must arrive before what they type now.
    await this.app.unsentInput.deliveryTo(this.target);
    let isAgentSilent = false;
    let size: TerminalSize | undefined;
    const tryOnce = async (): Promise<Attachment> => {
      await check?.();
      size = this.display?.size() ?? size;
      return this.app.client.terminals.attach(this.target.session, {
        ...this.options(),
        size,
        onSilence(silence) {
          isAgentSilent = silence === "agent";
        },
      });
    };
    const onBreak = (error: NetclodeError): void => {
      // Neither of these is an outage, and each comes with its remedy.
      if (isAgentSilent) throw new NetclodeError("failed", error.message);
      if (error.reason === "unsupported") throw error;
      this.state.value = { kind: "reconnecting" };
    };
    const attachment = await this.firstTries.run(tryOnce, onBreak, this.stopped.signal);
    this.attachment = attachment;
    this.reportBytes = 0;
    attachment.setPredict(this.predict);
    if (this.display?.size() !== size) this.display?.claimSize();
    this.sendEarlyInput();
    this.followPresence();
    return attachment;
  }

  private options(): AttachOptions {
    const { app, state, target } = this;
    return {
      terminal: target.name,
      cwd: target.cwd,
      scrollback: MAX_SCROLLBACK_LINES,
      answersQueries: true,
      predict: this.predict,
      hasFocus: this.presence.hasFocus,
      // Only the Resume button resumes, so that opening a terminal cannot undo someone's pause.
      keepPaused: true,
      signal: this.stopped.signal,
      onOutput: (data) => this.display?.onOutput(data),
      onReset: (reset) => this.display?.onReset(reset),
      onResize: (size) => this.display?.onResize(size),
      onConnect: ({ size }) => {
        this.isConnected = true;
        this.attachment?.setFocus(this.presence.hasFocus);
        state.value = { kind: "live" };
        this.display?.onResize(size);
      },
      onDisconnect: () => {
        this.isConnected = false;
        state.value = { kind: "reconnecting" };
      },
      onViewers: (others) => {
        this.others.value = others;
      },
      onNotice: (text) => app.toasts.info(text),
      onOpenLink: async (url, { signal }) =>
        this.display !== undefined && askToOpen(app, url, "A program asks to open a link", signal),
    };
  }

  private followPresence(): void {
    const { isShown, hasFocus } = this.presence;
    // Gaining the focus waits for the connection, because the agent does not take a reconnect as a sign of the user.
    // Losing it comes before the suspension, because a phone may freeze the page before its connection has closed.
    if (this.isConnected || !hasFocus) this.attachment?.setFocus(hasFocus);
    if (isShown || this.flushing) {
      this.firstTries.resume();
      this.attachment?.resume();
    } else if (this.attachment) {
      this.isConnected = false;
      this.attachment.suspend();
    } else {
      this.firstTries.suspend();
    }
  }

  private async flush(): Promise<void> {
    const arrived = Promise.resolve(this.opening).then((attachment) => attachment?.flush());
    // If the attach fails, `attach` reports that.
    await finishesWithin(arrived, STALE_INPUT_MS).catch(() => {});
    this.flushing = undefined;
    if (this.display) this.followPresence();
  }

  private async detach(): Promise<void> {
    await this.attachment?.detach();
    this.stopped.abort();
  }

  private keepEarlyInput(text: string): void {
    const before = this.earlyInput ?? { text: "", typedAt: Date.now() };
    if (before.text.length + text.length > MAX_EARLY_INPUT) {
      throw new NetclodeError("limit", "That is too much to send before the terminal has connected. Paste it again.");
    }
    this.earlyInput = { ...before, text: before.text + text };
  }

  private sendEarlyInput(): void {
    if (!this.earlyInput) return;
    if (Date.now() - this.earlyInput.typedAt < STALE_INPUT_MS) this.write(this.earlyInput.text);
    else this.warnOfUnsentInput();
    this.earlyInput = undefined;
  }

  private warnOfUnsentInput(): void {
    const { app, target } = this;
    // The sign-in page must show nothing of the last user's sessions.
    if (!this.hasUnsentInput || !app.account.current.peek()) return;
    app.toasts.failUntilDismissed(
      `What you typed while offline was not sent to terminal ${target.name} of ${target.session.name}.`,
    );
  }
}
