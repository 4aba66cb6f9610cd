// What a program tells an attachment, and hears from it.
import type { NetclodeError } from "../../../lib/base/errors.js";
import type { WaitOptions } from "../sessions.js";

export interface TerminalSize {
  cols: number;
  rows: number;
  /** The text area in pixels, for programs that draw pictures. Default: unknown. */
  pixelWidth?: number | undefined;
  pixelHeight?: number | undefined;
}

/** Who does not answer: the session's agent, while the control plane does, or else something on the way to it. */
export type Silence = "agent" | "link";

export interface AttachOptions extends WaitOptions {
  /** Default: "main". */
  terminal?: string | undefined;
  /** Default: 80 by 24. */
  size?: TerminalSize | undefined;
  /** Watch without typing, resizing, starting a shell or resuming the session. The server enforces it. */
  readOnly?: boolean | undefined;
  /** True fails with "session-paused" instead of resuming the session. */
  keepPaused?: boolean | undefined;
  /** Where a new shell starts, relative to the workspace. */
  cwd?: string | undefined;
  /** How many lines above the screen to restore, up to 10,000. Default: 1,000. */
  scrollback?: number | undefined;
  /** Set this if the output goes to a real terminal, whose replies to queries come back through `write`. */
  answersQueries?: boolean | undefined;

  /** Return a promise to pace the program: more is sent only as earlier output has been drawn. */
  onOutput(data: Uint8Array): unknown;
  /** The output that follows redraws the terminal, and expects a blank screen in its default modes. */
  onReset?(info: { missedOutput: boolean }): void;
  /** Called before any output of each connection, with the size at which that output is to be drawn. */
  onConnect?(info: { isReconnect: boolean; isNewShell: boolean; size: TerminalSize }): void;
  /** The link has broken, or a try to mend it has failed. The attachment keeps trying. */
  onDisconnect?(error: NetclodeError): void;
  /**
   * An answer is seconds overdue, also before the first connection. The attachment keeps waiting. The silence is
   * over when this is called with undefined, or `onDisconnect` is.
   */
  onSilence?(silence: Silence | undefined): void;
  /** The terminal has taken the size of its active viewer. */
  onResize?(size: TerminalSize): void;
  /** One printable line for the user. */
  onNotice?(text: string): void;
  /**
   * A program in the sandbox asks to open an http or https link. Show the user all of it, open it only if they
   * agree, and return whether you did. Once `signal` aborts, drop the question and never open the link.
   * There is one question at a time, and none for a read-only viewer.
   */
  onOpenLink?(url: string, options: { signal: AbortSignal }): boolean | Promise<boolean>;
}

export type AttachEnd =
  | { kind: "exited"; code: number }
  | {
      kind: "detached";
      /** The input that the agent has not confirmed, and that may therefore be lost. */
      unsentBytes: number;
    };
