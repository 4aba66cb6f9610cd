// The options, callbacks and result of `terminals.attach`.
import type { NetclodeError } from "#lib/base/errors.js";
import type { Activity } from "../activity.js";
import type { WaitOptions } from "../sessions.js";
import type { Viewer } from "../viewer.js";

export interface TerminalSize {
  cols: number;
  rows: number;
  /** The width of the text area in pixels, for programs that draw pictures. Default: unknown. */
  pixelWidth?: number | undefined;
  /** The height of the text area in pixels. Default: unknown. */
  pixelHeight?: number | undefined;
}

/**
 * What is not answering. "agent" means that the control plane answers and the session's agent does not. "link" means
 * that the fault is on the way to the agent: in the network, or in the control plane.
 */
export type Silence = "agent" | "link";

/** When a key is drawn before its echo has come. "auto" does so while the round trip is over 60 ms. */
export type PredictMode = "auto" | "always" | "never";

export interface AttachOptions extends WaitOptions {
  /** The terminal's name. Default: "main". */
  terminal?: string | undefined;
  /** This viewer's size. Default: 80 columns by 24 rows. */
  size?: TerminalSize | undefined;
  /**
   * Watches without typing, resizing, starting a shell or resuming the session. The server enforces it. Default: false.
   */
  readOnly?: boolean | undefined;
  /** If the session is paused, fails with "session-paused" instead of resuming it. Default: false. */
  keepPaused?: boolean | undefined;
  /** Where a new shell starts, relative to the workspace. Default: the workspace. */
  cwd?: string | undefined;
  /**
   * A program and its arguments, to run if this attach starts the terminal. A shell follows when it ends. Default: only
   * the shell.
   */
  command?: string[] | undefined;
  /** A shell command that the terminal runs after each resume. "" removes it. Default: it stays as it is. */
  onResume?: string | undefined;
  /**
   * Whether the user is looking at this viewer. If you give it, call `setFocus` at each change. While a viewer has the
   * focus, notifications wait. Default: it has the focus, unless its terminal reports otherwise.
   */
  hasFocus?: boolean | undefined;
  /** How many lines above the screen to restore, up to 10,000. Default: 1,000. */
  scrollback?: number | undefined;
  /**
   * Set this if the output goes to a real terminal, whose replies to queries come back through `write`. Default: false.
   */
  answersQueries?: boolean | undefined;
  /** Whether the output can show 24-bit colour. A shell that this starts gets COLORTERM only if so. Default: true. */
  hasTrueColor?: boolean | undefined;
  /**
   * Whether to draw keys before their echo has come. `onOutput` then also gets sequences that draw guesses and take
   * them away, so set it only if the output goes to a terminal. It stays off with an agent that is too old for it.
   * Default: "never".
   */
  predict?: PredictMode | undefined;

  /**
   * Called with the terminal's output, in order. Return a promise that resolves once `data` has been drawn, and the
   * program in the terminal is slowed to that pace.
   */
  onOutput(data: Uint8Array): unknown;
  /**
   * Called before output that redraws the whole terminal, and that expects a blank screen in its default modes.
   * `missedOutput` is true if the redraw replaces output that this viewer never got.
   */
  onReset?(info: { missedOutput: boolean }): void;
  /** Called before any output of each connection, with the size at which that output is to be drawn. */
  onConnect?(info: { isReconnect: boolean; isNewShell: boolean; size: TerminalSize }): void;
  /** Called when the connection breaks, and after each failed try to reconnect. The attachment keeps trying. */
  onDisconnect?(error: NetclodeError): void;
  /**
   * Called when an answer is seconds overdue, also before the first connection. The attachment keeps waiting. The
   * silence is over when this is called with undefined, or when `onDisconnect` is called.
   */
  onSilence?(silence: Silence | undefined): void;
  /** Called when the terminal has taken the size of its active viewer, which may be another one. */
  onResize?(size: TerminalSize): void;
  /**
   * Called when what the terminal's program is doing changes, and with null when it has no activity any more.
   * `isReported` is true if it comes from the program's own status reports, which are in the output too.
   */
  onActivity?(activity: Activity | null, info: { isReported: boolean }): void;
  /** Called with the other users who are attached: at the start if there are any, and then at each change. */
  onViewers?(others: Viewer[]): void;
  /** Called with one line to show to the user. It is safe to print. */
  onNotice?(text: string): void;
  /**
   * Called when a program in the sandbox asks to open an http or https URL. Show the user the whole URL, open it only
   * if they agree, and return whether you did. Once `signal` aborts, drop the question and never open the URL.
   * There is one question at a time, and none for a read-only viewer. Default: this viewer is not asked.
   */
  onOpenLink?(url: string, options: { signal: AbortSignal }): boolean | Promise<boolean>;
}

/** How an attachment ended: the shell exited, or `detach` was called. */
export type AttachEnd =
  | { kind: "exited"; code: number }
  | {
      kind: "detached";
      /** The input that the agent has not confirmed, and that may therefore be lost. */
      unsentBytes: number;
    };
