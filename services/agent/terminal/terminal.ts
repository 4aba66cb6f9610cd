// One run of a shell. It connects the PTY, the log of its output, the emulated screen and the viewers.
import { randomUUID } from "node:crypto";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { Deferred } from "#lib/base/waiting.js";
import { BRACKETED_PASTE, FOCUS_REPORTS, type TerminalModes } from "#lib/terminal/modes.js";
import { encodePaste } from "#lib/terminal/paste.js";
import { INPUT_WINDOW_BYTES, MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import { type ForegroundProgram, foregroundProgram } from "../processes/foreground-program.js";
import { OutputFilter } from "./output/output-filter.js";
import { OutputLog } from "./output/output-log.js";
import { SizeLog } from "./output/size-log.js";
import type { ModeReader } from "./pty/mode-reader.js";
import { Pty, type PtyOptions } from "./pty/pty.js";
import { FocusAndSizeReports, type ReportSource } from "./queries/focus-and-size-reports.js";
import { QueryResponder } from "./queries/query-responder.js";
import { replaceReplies } from "./queries/sequences.js";
import { drawEarlierOutput } from "./saved/earlier-output.js";
import { Screen } from "./screen/screen.js";
import { readText } from "./screen/screen-text.js";
import { drawScreens } from "./screen/snapshot.js";
import { SendQueue } from "./send-keys/send-queue.js";
import { type SharedHeap, Shrinker } from "./shrinker.js";
import { clampSize, isSameSize, isSameWindow, type Size, type WindowSize } from "./size.js";
import type { CommandSource } from "./status/command-timer.js";
import { decodeBytes } from "./status/status.js";
import { type ActivityListener, TerminalActivity } from "./status/terminal-activity.js";
import { type Client, ClientRegistry } from "./viewers/client-registry.js";
import { type Presence, presenceOf } from "./viewers/presence.js";
import { Viewer, type ViewerSink, type ViewerSource } from "./viewers/viewer.js";

const MAX_TITLE_LENGTH = 256;

export interface TerminalOptions extends Pick<PtyOptions, "argv" | "size" | "cwd" | "env"> {
  name: string;
  /** Printed before anything of the shell's. */
  earlierOutput: string;
  listener: ActivityListener;
  heap: SharedHeap;
}

export interface AttachOptions {
  clientId: string;
  user: string;
  size: WindowSize;
  isReadOnly: boolean;
  isWatcher: boolean;
  answersQueries: boolean;
  /** Unset if the viewer leaves it to its terminal to report the focus. */
  hasFocus: boolean | undefined;
  scrollback: number;
  isReconnect: boolean;
  /** Where to replay from. Without it the viewer starts with a snapshot. */
  outputOffset: number | undefined;
}

/**
 * What an attach stream can do to its terminal. After `leave`, or once the viewer is dismissed, the methods do nothing.
 */
export interface Attachment {
  /** How many bytes of input the terminal has received from this client, over all of its streams. */
  readonly inputReceived: number;
  /** The size at which its first output is to be drawn. A replay may start at an earlier size than the present one. */
  readonly size: Size;
  /** Starts the output. */
  start(): void;
  /** Records that a frame has arrived, which shows that the client's connection is alive. */
  heard(): void;
  input(offset: number, data: Uint8Array): void;
  resize(size: WindowSize): void;
  setFocus(hasFocus: boolean): void;
  credit(bytes: number): void;
  setPredicting(isOn: boolean): void;
  /** A client that has "lost" its connection is remembered, since it may come back. */
  leave(how: "detached" | "lost"): void;
}

export class Terminal implements ViewerSource, ReportSource, CommandSource {
  readonly instance = randomUUID();
  readonly log = new OutputLog();
  readonly sizes: SizeLog;
  readonly activity: TerminalActivity;
  readonly ended = new Deferred<number>();
  exitCode: number | undefined;
  size: WindowSize;
  lastOutputAt = Date.now();
  private readonly clients = new ClientRegistry();
  private readonly filter = new OutputFilter(this.log, {
    query: (query, replyKind) => this.onQuery(query, replyKind),
    modeSet: (mode, wasOn) => this.onModeSet(mode, wasOn),
    sequence: (text) => this.activity.tracker.observe(text),
    bell: () => this.activity.tracker.noteBell(),
    prompt: (code) => this.activity.tracker.notePromptMark(code),
  });
  private readonly screen: Screen;
  private readonly shrinker: Shrinker;
  private readonly pty: Pty;
  private readonly responder: QueryResponder;
  private readonly reports: FocusAndSizeReports;
  private readonly sendQueue: SendQueue;

  constructor({ name, argv, size, cwd, env, earlierOutput, listener, heap }: TerminalOptions) {
    this.activity = new TerminalActivity(name, this, this.clients, listener);
    this.size = size;
    this.sizes = new SizeLog(size);
    this.screen = new Screen(this.log, size, () => this.updateFlowControl());
    this.shrinker = new Shrinker(this.log, this.screen, this.clients, heap);
    this.pty = new Pty({
      argv,
      size,
      cwd,
      env,
      onOutput: (data) => this.onOutput(data),
      onExit: (code) => this.onExit(code),
    });
    this.responder = new QueryResponder(this.screen, (text) => this.writeToProgram(text));
    this.reports = new FocusAndSizeReports(this, this.clients, this.responder);
    // Gemini CLI says in its title that it is ready a moment before it turns bracketed paste on.
    const detectsPastes = (): boolean => this.modes.isOn(BRACKETED_PASTE) || this.activity.tracker.isReadyByTitle;
    this.sendQueue = new SendQueue(this.pty, detectsPastes, () => this.lastOutputAt);
    if (earlierOutput) this.onOutput(Buffer.from(earlierOutput));
  }

  /** The modes that are in force at the end of the log. */
  get modes(): TerminalModes {
    return this.filter.modes;
  }

  get pid(): number {
    return this.pty.pid;
  }

  get viewers(): number {
    return this.clients.attached.length;
  }

  get attachedUsers(): Presence[] {
    return presenceOf(this.clients.attached);
  }

  get hasFocusedViewer(): boolean {
    return this.clients.hasFocus;
  }

  get title(): string {
    return printable(decodeBytes(this.modes.title ?? ""), MAX_TITLE_LENGTH);
  }

  foreground(): ForegroundProgram | undefined {
    return foregroundProgram(this.pid);
  }

  /** Adds a viewer, whose frames go to `sink`. It replaces any earlier viewer of the same client. */
  attach(options: AttachOptions, sink: ViewerSink): Attachment {
    const { size, isReadOnly, answersQueries, hasFocus, isReconnect, outputOffset } = options;
    if (outputOffset !== undefined && outputOffset > this.log.end) {
      throw new NetclodeError("invalid", `The output offset ${outputOffset} is beyond the terminal's ${this.log.end}.`);
    }
    const displaced = options.isWatcher ? undefined : this.clients.displacedBy(options.clientId);
    if (displaced) this.dismiss(displaced, new NetclodeError("limit", "The terminal has too many viewers."));
    const client = this.clients.admit(options.clientId, size);
    this.dismiss(client, new NetclodeError("conflict", "A newer stream of the same client has replaced this one."));
    if (outputOffset !== undefined) client.queries.forgetAfter(outputOffset);
    // An automatic reconnect must not take the terminal's size away from whoever is typing.
    if (!isReconnect || !isSameSize(size, client.size)) this.clients.activate(client);
    client.user = options.user;
    client.size = size;
    client.isReadOnly = isReadOnly;
    client.isWatcher = options.isWatcher;
    client.answersQueries = answersQueries;
    const hasGainedFocus = hasFocus === true && !client.hasFocus;
    client.tellsFocus = hasFocus !== undefined;
    client.hasFocus = hasFocus ?? client.hasFocus;
    // The terminal is resized before the viewer joins, so that the first size that the viewer is told is the new one.
    if (!isReadOnly && client.activeOrder >= (this.clients.active?.activeOrder ?? 0)) this.resize(size);

    const viewer = new Viewer(this, sink, client, Math.min(options.scrollback, MAX_SCROLLBACK_LINES), outputOffset);
    this.clients.setViewer(client, viewer);
    this.shrinker.noteAttach(client);
    this.reports.noteViewers();
    this.activity.noteAttach(client, !isReconnect || hasGainedFocus);
    return this.createAttachment(client, viewer, isReconnect);
  }

  /** Types `data` for a caller that is not attached. See `SendQueue.send` for `atItsTurn`. */
  async send(data: Uint8Array, atItsTurn?: () => Uint8Array): Promise<void> {
    this.requireRoom(data.length + this.sendQueue.queuedBytes);
    if (data.length > 0) this.activity.noteInput(data);
    await this.sendQueue.send(data, atItsTurn);
  }

  /** Whether the paste is bracketed is decided at its turn, since a shell that is starting has yet to ask for that. */
  paste(text: string, pressesReturn: boolean): Promise<void> {
    const encode = (): Uint8Array =>
      Buffer.from(encodePaste(text, this.modes.isOn(BRACKETED_PASTE)) + (pressesReturn ? "\r" : ""));
    return this.send(encode(), encode);
  }

  peek(scrollback: number): Promise<string> {
    this.shrinker.notePeek();
    return this.screen.inspect((emulator) => readText(emulator, scrollback));
  }

  drawAsEarlierOutput(): Promise<string> {
    return this.screen.inspect((emulator) => drawEarlierOutput(emulator, new Date()));
  }

  async snapshot(scrollback: number): Promise<Uint8Array> {
    const before = Buffer.from(this.modes.replayBeforeScreens(), "latin1");
    const after = Buffer.from(this.modes.replayAfterScreens() + this.activity.tracker.reports.replay(), "latin1");
    const screens = await this.screen.inspect((emulator) => drawScreens(emulator, scrollback));
    return Buffer.concat([before, screens, after]);
  }

  openModeReader(): ModeReader {
    return this.pty.device.openModeReader();
  }

  /**
   * Pauses or resumes reading from the PTY. The program runs as fast as the fastest viewer that has not stalled, or
   * freely if there is none. A watcher has no say. It is also paused while the emulator is too far behind.
   */
  updateFlowControl(): void {
    let isWanted = true;
    for (const { viewer, isWatcher } of this.clients.attached) {
      if (viewer.isStalled || isWatcher) continue;
      isWanted = viewer.wantsOutput;
      if (isWanted) break;
    }
    this.pty.setReading(isWanted && !this.screen.isBehind);
  }

  /** Says that the user has closed the terminal, or that another has taken its place. */
  noteClosed(): void {
    this.shrinker.noteClosed();
  }

  dismissAll(error: NetclodeError): void {
    for (const client of this.clients.attached) this.dismiss(client, error);
    this.updateFlowControl();
  }

  private createAttachment(client: Client, viewer: Viewer, isReconnect: boolean): Attachment {
    const whileAttached =
      <Args extends unknown[]>(action: (...args: Args) => void) =>
      (...args: Args): void => {
        if (client.viewer === viewer) action(...args);
      };
    return {
      inputReceived: client.inputReceived,
      size: viewer.size,
      start: whileAttached(() => {
        viewer.noteInputWritten();
        viewer.start();
        this.clients.announce();
        this.activity.noteStart(client, isReconnect);
        this.updateFlowControl();
      }),
      heard: () => {
        viewer.lastHeardAt = Date.now();
      },
      input: whileAttached((offset, data) => this.input(client, offset, data)),
      resize: whileAttached((newSize) => {
        client.size = clampSize(newSize);
        this.clients.activate(client);
        this.fitToActiveClient();
      }),
      setFocus: whileAttached((hasFocus) => {
        client.tellsFocus = true;
        if (hasFocus === client.hasFocus) return;
        client.hasFocus = hasFocus;
        this.reports.noteViewers();
        this.activity.noteFocus(client);
      }),
      credit: whileAttached((bytes) => viewer.credit(bytes)),
      setPredicting: whileAttached((isOn) => viewer.setPredicting(isOn && !client.isReadOnly && !viewer.hasStopped)),
      leave: whileAttached((how) => {
        if (how === "detached") this.activity.noteDetach(client);
        this.release(client, how);
        this.reports.noteViewers();
        this.activity.updateFocus();
        this.fitToActiveClient();
        this.updateFlowControl();
      }),
    };
  }

  private input(client: Client, offset: number, frame: Uint8Array): void {
    if (client.isReadOnly) throw new NetclodeError("forbidden", "A read-only viewer cannot type.");
    if (offset > client.inputReceived) {
      throw new NetclodeError("invalid", `Input at offset ${offset} leaves a gap after ${client.inputReceived}.`);
    }
    // After a reconnect, a client may send again what the terminal has received already.
    const data = frame.subarray(Math.min(frame.length, client.inputReceived - offset));
    if (data.length === 0) return;
    const end = client.inputReceived + data.length;
    if (end - client.inputWritten > INPUT_WINDOW_BYTES) {
      throw new NetclodeError("limit", `At most ${INPUT_WINDOW_BYTES} bytes of input may wait for the terminal.`);
    }
    this.requireRoom(data.length);
    client.inputReceived = end;
    const hadFocus = client.hasFocus;
    const { input, hasKeys } = replaceReplies(
      data,
      (reply, kind, isAmongKeys) =>
        this.reports.takeReport(client, reply, isAmongKeys) ?? client.queries.takeReply(kind, reply),
    );
    // With focus reports off, keys are the only sign that the terminal has the focus again.
    if (hasKeys && !client.tellsFocus && !this.modes.isOn(FOCUS_REPORTS)) client.hasFocus = true;
    if (client.hasFocus !== hadFocus) this.activity.noteFocus(client);
    if (hasKeys) {
      this.sendQueue.noteReader();
      this.clients.activate(client);
      this.fitToActiveClient();
    }
    this.pty.write(input, () => {
      client.inputWritten = end;
      client.viewer?.noteInputWritten();
    });
    // This comes last, so that the program is already at work on the keys.
    if (hasKeys) this.activity.noteInput(input, client);
  }

  private requireRoom(bytes: number): void {
    if (this.pty.hasRoomFor(bytes)) return;
    throw new NetclodeError("limit", "Too much input is waiting: the program in this terminal is not reading it.");
  }

  private onOutput(data: Buffer): void {
    const from = this.log.end;
    this.screen.noteOutput(from, this.filter.push(data));
    this.lastOutputAt = Date.now();
    this.activity.tracker.noteOutput();
    for (const { viewer } of this.clients.attached) viewer.pump();
    this.updateFlowControl();
  }

  private onQuery(query: string, replyKind: string): void {
    const { modes, size } = this;
    const { active } = this.clients;
    const pending = active?.answersQueries && !active.viewer.isStalled ? active.queries : undefined;
    this.responder.handle(query, replyKind, { offset: this.log.end, modes, size, pending });
  }

  private onModeSet(mode: number, wasOn: boolean): void {
    if (mode === BRACKETED_PASTE) {
      this.sendQueue.noteReader();
      this.activity.tracker.notePasteMode();
    }
    this.reports.noteMode(mode, wasOn);
    if (mode === FOCUS_REPORTS) this.activity.updateFocus();
  }

  /** Writes an answer or a report to the program's input. It is dropped if too much unread input is waiting. */
  private writeToProgram(text: string): void {
    if (this.pty.hasRoomFor(text.length)) this.pty.write(Buffer.from(text, "latin1"));
  }

  private onExit(code: number): void {
    const from = this.log.end;
    this.filter.finish(code);
    this.screen.noteOutput(from, false);
    this.exitCode = code;
    this.activity.tracker.notePrompt(code);
    this.activity.tracker.stop();
    for (const { viewer } of this.clients.attached) viewer.pump();
    this.shrinker.noteEnd();
    this.ended.resolve(code);
  }

  private fitToActiveClient(): void {
    const { active } = this.clients;
    if (active) this.resize(active.size);
  }

  private resize(size: WindowSize): void {
    if (isSameWindow(size, this.size) || this.exitCode !== undefined) return;
    if (!isSameSize(size, this.size)) {
      // What the program has printed already belongs before the change, even if a slow viewer has held it back.
      if (!this.screen.isBehind) this.pty.readPendingOutput();
      this.sizes.add(this.log.end, size);
      this.screen.resize(size);
    }
    this.size = size;
    this.pty.resize(size);
    this.reports.noteSize();
    for (const { viewer } of this.clients.attached) viewer.pump();
  }

  private dismiss(client: Client, error: NetclodeError): void {
    const { viewer } = client;
    this.release(client, "lost");
    viewer?.sink.dismissed(error);
  }

  /** Stops the client's viewer, and answers the queries that the program would otherwise wait for in vain. */
  private release(client: Client, how: "detached" | "lost"): void {
    const { viewer, queries } = client;
    if (!viewer) return;
    viewer.stop();
    this.clients.setViewer(client, undefined);
    // By then, a client whose new stream replaces this one is back, and nobody hears that it left.
    queueMicrotask(() => this.clients.announce());
    this.shrinker.noteLeave(client, how);
    if (how === "lost") {
      queries.answerAll(viewer.lastHeardAt);
      return;
    }
    // The client's terminal has seen the queries that were sent. An answer to those now would land at the next prompt.
    queries.answerUnsent();
    this.clients.forget(client);
  }
}
