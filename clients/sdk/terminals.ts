// A session's named terminals.
import { needsUser } from "#lib/activity/activity.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { INPUT_WINDOW_BYTES, MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import { type Terminal, TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { type Activity, toActivity } from "./activity.js";
import type { AttachOptions } from "./attach/attach-options.js";
import { Attachment } from "./attach/attachment.js";
import { type EarlyStream, needsSetUp, openEarlyStream, type ViewerOptions } from "./attach/open-stream.js";
import { refOf, type Session, type SessionRef, shownName } from "./session.js";
import type { Sessions } from "./sessions.js";
import { type CallOptions, type Rpc, randomId } from "./transport/rpc.js";
import { toViewers, type Viewer } from "./viewer.js";

const { method } = TerminalService;
const RETURN = 0x0d;

export interface TerminalInfo {
  name: string;
  cols: number;
  rows: number;
  /** How many clients are attached. */
  viewers: number;
  /** The users who are attached, each once. It is empty from an agent that is too old to tell. */
  attached: Viewer[];
  /** The window title that its program has set, or null. */
  title: string | null;
  /** Its shell's working folder, or null if that is not known. */
  cwd: string | null;
  activity: Activity | null;
  /**
   * False if it ran before a pause or has ended with a result, and its shell will start when someone attaches or sends
   * keys.
   */
  started: boolean;
  /** The shell command that it runs after each resume, or null. */
  onResume: string | null;
}

export interface ListTerminalsOptions extends CallOptions {
  /** Also lists the terminals that ran before a pause, and have not been started since. Default: false. */
  all?: boolean | undefined;
}

export interface TerminalOptions extends CallOptions {
  /** The terminal's name. Default: "main". */
  terminal?: string | undefined;
}

export interface NextTerminalOptions extends CallOptions {
  /** Looks in this session alone. Default: in all of your own. */
  session?: SessionRef | undefined;
}

export interface StartOptions extends TerminalOptions, Pick<AttachOptions, "command" | "onResume" | "cwd"> {}

export interface PasteOptions extends TerminalOptions, Pick<AttachOptions, "keepPaused"> {
  /** Presses Return afterwards, apart from the paste, so that a coding agent submits the text. Default: false. */
  enter?: boolean | undefined;
  /** Up to 64 characters. Calls with the same id paste only once, so a retry is safe. Default: random. */
  requestId?: string | undefined;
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
    if (options.readOnly && needsSetUp(options))
      throw new NetclodeError("invalid", "A read-only viewer cannot run a command.");
    const lookup = this.find(session, options);
    const opensLinks = options.onOpenLink !== undefined;
    const early = typeof session === "string" ? this.openEarly(session, options, opensLinks, lookup) : undefined;
    return this.attachTo(await lookup, options, early);
  }

  /**
   * Begins an attach while `lookup` finds the session, for `attachTo` to finish.
   *
   * @internal
   */
  openEarly(
    session: string,
    options: ViewerOptions,
    opensLinks: boolean,
    lookup: Promise<unknown>,
  ): EarlyStream | undefined {
    return openEarlyStream(this.rpc, session, options, opensLinks, lookup);
  }

  /** @internal */
  async attachTo(session: Session, options: AttachOptions, early: EarlyStream | undefined): Promise<Attachment> {
    if (needsSetUp(options)) await this.setUp(session, options, { keepPaused: options.keepPaused });
    return Attachment.open(this.rpc, session, options, early);
  }

  /**
   * Starts a terminal without attaching, and resumes the session first if it is paused. It resolves to false if the
   * terminal was running already. `command` is then not run, though `onResume` is still set.
   */
  async start(session: SessionRef, options: StartOptions = {}): Promise<boolean> {
    const { wasRunning } = await this.setUp(session, options, { start: true, cwd: options.cwd });
    return !wasRunning;
  }

  /**
   * Finds the terminal that has been blocked, done or in error for longest, in any of your own sessions or else in
   * `session`. It fails with "not-found" if none is.
   */
  async next({ session, signal }: NextTerminalOptions = {}): Promise<{ session: Session; terminal: string }> {
    const { user } = await this.rpc.require("activity", { signal });
    const sessions =
      session === undefined
        ? (await this.sessions.list({ signal })).filter(({ owner }) => owner === user)
        : [await this.sessions.get(session, { signal })];
    const waiting = sessions.flatMap((one) =>
      one.activities.flatMap(({ state, terminal, since }) =>
        terminal !== null && needsUser(state) ? { session: one, terminal, since } : [],
      ),
    );
    const [longest] = waiting.sort((a, b) => a.since.localeCompare(b.since));
    if (longest) return { session: longest.session, terminal: longest.terminal };
    throw new NetclodeError("not-found", `No terminal needs you. ${adviceWithoutTerminal(sessions)}`);
  }

  /** Returns the terminals whose shells are running. A paused session has none, and stays paused. */
  async list(session: SessionRef, options: ListTerminalsOptions = {}): Promise<TerminalInfo[]> {
    if (options.all) await this.rpc.require("terminal-set-up", options);
    try {
      const { terminals } = await this.rpc.callRetrying(
        method.listTerminals,
        { session: refOf(session), keepPaused: true, all: options.all },
        options,
      );
      return terminals.map(toTerminalInfo);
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

  /**
   * Like `send`, but as one paste of at most 256 KiB, which is bracketed if the program has asked for that. Control
   * characters other than tabs and line breaks are left out.
   */
  async paste(session: SessionRef, text: string, options: PasteOptions = {}): Promise<void> {
    const { terminal, enter, keepPaused, requestId = randomId(), signal } = options;
    await this.rpc.require("pictures", { signal });
    const request = { session: refOf(session), keepPaused, terminal, text, enter, requestId };
    await this.rpc.callRetrying(method.pasteToTerminal, request, { signal });
  }

  /**
   * Marks `terminal`, or without one the session, as done with `message`. The session's owner is notified unless a
   * viewer has the focus. It does not resume the session.
   */
  async notify(session: SessionRef, message: string, options: TerminalOptions = {}): Promise<void> {
    await this.rpc.require("activity", options);
    const request = { session: refOf(session), keepPaused: true, terminal: options.terminal, message };
    await this.rpc.call(method.notify, request, options);
  }

  /** Ends the terminal's whole process tree, or forgets a terminal that has not been started since a pause. */
  async close(session: SessionRef, options: TerminalOptions = {}): Promise<void> {
    await this.rpc.call(
      method.closeTerminal,
      { session: refOf(session), keepPaused: true, terminal: options.terminal },
      options,
    );
  }

  private async find(session: SessionRef, options: AttachOptions): Promise<Session> {
    if (!options.readOnly && !options.keepPaused) return this.sessions.ready(session, options);
    return typeof session === "string" ? this.sessions.get(session, options) : session;
  }

  private async setUp(
    session: SessionRef,
    { terminal, command: argv = [], onResume, signal }: StartOptions,
    how: { keepPaused?: boolean | undefined; start?: boolean; cwd?: string | undefined },
  ): Promise<{ wasRunning: boolean }> {
    if (!Array.isArray(argv))
      throw new NetclodeError("invalid", 'Give the command as an array, such as ["make", "test"].');
    await this.rpc.require("terminal-set-up", { signal });
    return this.rpc.call(
      method.setUpTerminal,
      { session: refOf(session), terminal, argv, onResume, ...how },
      { signal },
    );
  }
}

/** A job, or a program that has no terminal, may need the user all the same. */
function adviceWithoutTerminal(sessions: Session[]): string {
  const session = sessions.find(({ activity }) => activity && needsUser(activity.state));
  if (!session?.activity) return "`netclode wait` returns when one does.";
  const { kind, app, message } = session.activity;
  const name = shownName(session);
  let command = `shell ${name}`;
  if (kind === "job") command = `jobs logs ${name} ${app}`;
  if (kind === "network") command = `network log ${name}`;
  return `Session ${name} says "${message}". See \`netclode ${command}\`.`;
}

function toTerminalInfo(message: Terminal): TerminalInfo {
  const { name, size, viewers, attached, title, cwd, activity, notStarted, onResume } = message;
  return {
    name,
    cols: size?.cols ?? 0,
    rows: size?.rows ?? 0,
    viewers,
    attached: toViewers(attached),
    title: printable(title) || null,
    cwd: cwd || null,
    activity: toActivity(activity),
    started: !notStarted,
    onResume: onResume || null,
  };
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
