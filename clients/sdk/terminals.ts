// A session's named terminals.
import { hasReason } from "#lib/base/errors.js";
import { INPUT_WINDOW_BYTES, MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import type { AttachOptions } from "./attach/attach-options.js";
import { Attachment } from "./attach/attachment.js";
import { refOf, type SessionRef } from "./session.js";
import type { Sessions } from "./sessions.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = TerminalService;
const RETURN = 0x0d;

export interface TerminalInfo {
  name: string;
  cols: number;
  rows: number;
  /** How many clients are attached. */
  viewers: number;
}

export interface TerminalOptions extends CallOptions {
  /** The terminal's name. Default: "main". */
  terminal?: string | undefined;
}

/** A session's named terminals. Each has one shell, which keeps running when its viewers leave. */
export class Terminals {
  /** @internal */
  constructor(
    private readonly rpc: Rpc,
    private readonly sessions: Sessions,
  ) {}

  /** Attaches to a terminal, and resolves once connected. By default it resumes the session and starts the shell. */
  async attach(session: SessionRef, options: AttachOptions): Promise<Attachment> {
    const { readOnly, keepPaused } = options;
    if (!readOnly && !keepPaused)
      return Attachment.open(this.rpc, await this.sessions.ready(session, options), options);
    const found = typeof session === "string" ? await this.sessions.get(session, options) : session;
    return Attachment.open(this.rpc, found, options);
  }

  /** Returns the terminals whose shells are running. A paused session has none, and stays paused. */
  async list(session: SessionRef, options?: CallOptions): Promise<TerminalInfo[]> {
    try {
      const { terminals } = await this.rpc.callRetrying(
        method.listTerminals,
        { session: refOf(session), keepPaused: true },
        options,
      );
      return terminals.map(({ name, size, viewers }) => ({
        name,
        cols: size?.cols ?? 0,
        rows: size?.rows ?? 0,
        viewers,
      }));
    } catch (error) {
      if (hasReason(error, "session-paused")) return [];
      throw error;
    }
  }

  /**
   * Returns the screen as plain text, after `scrollback` earlier lines (default: 0, at most 10,000). It does not
   * attach, start a shell or resume the session.
   */
  async peek(
    session: SessionRef,
    options: TerminalOptions & { scrollback?: number | undefined } = {},
  ): Promise<string> {
    const scrollback = Math.min(options.scrollback ?? 0, MAX_SCROLLBACK_LINES);
    const request = { session: refOf(session), keepPaused: true, terminal: options.terminal, scrollback };
    const { text } = await this.rpc.callRetrying(method.peekTerminal, request, options);
    // The text comes from the sandbox and is often printed, so every control character but the newline is removed.
    return text.replace(/[^\P{Cc}\n]/gu, "");
  }

  /**
   * Types `input`, starting the shell and waiting for it if need be. End it with "\r" to press Return. It fails with
   * the reason "limit" if the program in the terminal would get only the start of a long line.
   */
  async send(session: SessionRef, input: string | Uint8Array, options: TerminalOptions = {}): Promise<void> {
    const bytes = typeof input === "string" ? new TextEncoder().encode(input) : input;
    let at = 0;
    do {
      const data = firstPart(bytes.subarray(at));
      await this.rpc.call(
        method.sendToTerminal,
        { session: refOf(session), terminal: options.terminal, data },
        options,
      );
      at += data.length;
    } while (at < bytes.length);
  }

  /** Ends the terminal's whole process tree. */
  async close(session: SessionRef, options: TerminalOptions = {}): Promise<void> {
    await this.rpc.call(
      method.closeTerminal,
      { session: refOf(session), keepPaused: true, terminal: options.terminal },
      options,
    );
  }
}

/**
 * The start of `input`, as much as one call takes. The agent may deliver a call's final Return as a separate key press,
 * so the cut avoids leaving a Return at the end of any part but the last.
 */
function firstPart(input: Uint8Array): Uint8Array {
  if (input.length <= INPUT_WINDOW_BYTES) return input;
  const end = input.subarray(0, INPUT_WINDOW_BYTES).findLastIndex((byte) => byte !== RETURN) + 1;
  return input.subarray(0, end || INPUT_WINDOW_BYTES);
}
