// One run of a shell: its PTY, the log of its output, the screen that shadows it, and its viewers.
import { randomUUID } from "node:crypto";
import { NetclodeError } from "../../../lib/base/errors.js";
import { Deferred } from "../../../lib/base/waiting.js";
import { BRACKETED_PASTE, type TerminalModes } from "../../../lib/terminal/modes.js";
import { INPUT_WINDOW_BYTES, MAX_SCROLLBACK_LINES } from "../../../proto/limits.js";
import { OutputFilter } from "./output/output-filter.js";
import { OutputLog } from "./output/output-log.js";
import { SizeLog } from "./output/size-log.js";
import { Pty, type PtyOptions } from "./pty/pty.js";
import { siftReplies } from "./queries/built-in-answers.js";
import { type ReportSource, Reports } from "./queries/focus-and-size-reports.js";
import { Answers } from "./queries/query-responder.js";
import { Screen } from "./screen/screen.js";
import { drawScreens, readText } from "./screen/snapshot.js";
import { Typist } from "./send-keys/send-queue.js";
import { clampSize, isSameSize, isSameWindow, type Size, type WindowSize } from "./size.js";
import { type Client, Clients } from "./viewers/client-registry.js";
import { Viewer, type ViewerSink, type ViewerSource } from "./viewers/viewer.js";

export interface ViewOptions {
  clientId: string;
  size: WindowSize;
  isReadOnly: boolean;
  answersQueries: boolean;
  scrollback: number;
  isReconnect: boolean;
  /** Where to replay from. Without it the viewer starts with a snapshot. */
  outputOffset: number | undefined;
}

/** One stream's hold on a terminal. After `leave`, or once it is dismissed, its methods do nothing. */
export interface View {
  /** How many of the client's input bytes the terminal has. */
  readonly inputReceived: number;
  /** The size at which its first output is to be drawn. A replay may start at an earlier size than the present one. */
  readonly size: Size;
  /** Starts the output. */
  start(): void;
  /** Says that the client's link is alive. */
  heard(): void;
  input(offset: number, data: Uint8Array): void;
  resize(size: WindowSize): void;
  credit(bytes: number): void;
  /** A client that has "lost" its link may come back. */
  leave(how: "detached" | "lost"): void;
}

export class Terminal implements ViewerSource, ReportSource {
  readonly instance = randomUUID();
  readonly log = new OutputLog();
  readonly sizes: SizeLog;
  readonly ended = new Deferred<number>();
  exitCode: number | undefined;
  size: WindowSize;
  lastOutputAt = Date.now();
  private readonly clients = new Clients();
  private readonly filter = new OutputFilter(
    this.log,
    (query, replyKind) => this.onQuery(query, replyKind),
    (mode, wasOn) => this.onModeSet(mode, wasOn),
  );
  private readonly screen: Screen;
  private readonly pty: Pty;
  private readonly answers: Answers;
  private readonly reports: Reports;
  private readonly typist: Typist;

  constructor({ size, cwd, env }: Pick<PtyOptions, "size" | "cwd" | "env">) {
    this.size = size;
    this.sizes = new SizeLog(size);
    this.screen = new Screen(this.log, size, () => this.pace());
    this.pty = new Pty({
      size,
      cwd,
      env,
      onOutput: (data) => this.onOutput(data),
      onExit: (code) => this.onExit(code),
    });
    this.answers = new Answers(this.screen, (text) => this.typeOwn(text));
    this.reports = new Reports(this, this.clients, this.answers);
    this.typist = new Typist(this.pty, this.modes, () => this.lastOutputAt);
  }

  /** As of the log's end. */
  get modes(): TerminalModes {
    return this.filter.modes;
  }

  get pid(): number {
    return this.pty.pid;
  }

  get viewers(): number {
    return this.clients.attached.length;
  }

  view(options: ViewOptions, sink: ViewerSink): View {
    const { size, isReadOnly, answersQueries, outputOffset } = options;
    if (outputOffset !== undefined && outputOffset > this.log.end) {
      throw new NetclodeError("invalid", `The output offset ${outputOffset} is beyond the terminal's ${this.log.end}.`);
    }
    const client = this.clients.admit(options.clientId, size);
    this.dismiss(client, new NetclodeError("conflict", "A newer stream of the same client has replaced this one."));
    if (outputOffset !== undefined) client.queries.forgetAfter(outputOffset);
    // A link that comes back by itself must not take the size from whoever is typing.
    if (!options.isReconnect || !isSameSize(size, client.size)) this.clients.activate(client);
    Object.assign(client, { size, isReadOnly, answersQueries });
    // The size changes before the viewer joins, since the first thing that it hears must be the size that it gets.
    if (!isReadOnly && client.turn >= (this.clients.active?.turn ?? 0)) this.resize(size);

    const viewer = new Viewer(this, sink, client, Math.min(options.scrollback, MAX_SCROLLBACK_LINES), outputOffset);
    this.clients.setViewer(client, viewer);
    this.reports.noteViewers();
    const whileAttached =
      <Args extends unknown[]>(action: (...args: Args) => void) =>
      (...args: Args): void => {
        if (client.viewer === viewer) action(...args);
      };
    return {
      inputReceived: client.inputReceived,
      size: viewer.size,
      start: whileAttached(() => {
        sink.inputWritten(client.inputWritten);
        viewer.start();
        this.pace();
      }),
      heard: () => {
        viewer.lastHeardAt = Date.now();
      },
      input: whileAttached((offset, data) => this.input(client, offset, data)),
      resize: whileAttached((newSize) => {
        client.size = clampSize(newSize);
        this.clients.activate(client);
        this.fit();
      }),
      credit: whileAttached((bytes) => viewer.credit(bytes)),
      leave: whileAttached((how) => {
        this.release(client, how);
        this.reports.noteViewers();
        this.fit();
        this.pace();
      }),
    };
  }

  /** Types for someone who is not attached. */
  async send(data: Uint8Array): Promise<void> {
    this.requireRoom(data.length + this.typist.queuedBytes);
    await this.typist.send(data);
  }

  peek(scrollback: number): Promise<string> {
    return this.screen.inspect((emulator) => readText(emulator, scrollback));
  }

  async snapshot(scrollback: number): Promise<Uint8Array> {
    const before = Buffer.from(this.modes.replayBeforeScreens(), "latin1");
    const after = Buffer.from(this.modes.replayAfterScreens(), "latin1");
    const screens = await this.screen.inspect((emulator) => drawScreens(emulator, scrollback));
    return Buffer.concat([before, Buffer.from(screens), after]);
  }

  /** The program runs as fast as the fastest viewer that has not stalled, and never faster than the emulator. */
  pace(): void {
    let isWanted = true;
    for (const { viewer } of this.clients.attached) {
      if (viewer.isStalled) continue;
      isWanted = viewer.wantsOutput;
      if (isWanted) break;
    }
    this.pty.setReading(isWanted && !this.screen.isBehind);
  }

  dismissAll(error: NetclodeError): void {
    for (const client of this.clients.attached) this.dismiss(client, error);
    this.pace();
  }

  private input(client: Client, offset: number, frame: Uint8Array): void {
    if (client.isReadOnly) throw new NetclodeError("forbidden", "A read-only viewer cannot type.");
    if (offset > client.inputReceived) {
      throw new NetclodeError("invalid", `Input at offset ${offset} leaves a gap after ${client.inputReceived}.`);
    }
    const data = frame.subarray(Math.min(frame.length, client.inputReceived - offset));
    if (data.length === 0) return;
    const end = client.inputReceived + data.length;
    if (end - client.inputWritten > INPUT_WINDOW_BYTES) {
      throw new NetclodeError("limit", `At most ${INPUT_WINDOW_BYTES} bytes of input may wait for the terminal.`);
    }
    this.requireRoom(data.length);
    client.inputReceived = end;
    const { input, isTyped } = siftReplies(
      data,
      (reply, kind, isAmongKeys) =>
        this.reports.take(client, reply, isAmongKeys) ?? client.queries.takeReply(kind, reply),
    );
    if (isTyped) {
      this.typist.noteReader();
      this.clients.activate(client);
      this.fit();
    }
    this.pty.write(input, () => {
      client.inputWritten = end;
      client.viewer?.sink.inputWritten(end);
    });
  }

  private requireRoom(bytes: number): void {
    if (this.pty.hasRoomFor(bytes)) return;
    throw new NetclodeError("limit", "Too much input is waiting: the program in this terminal is not reading it.");
  }

  private onOutput(data: Buffer): void {
    const from = this.log.end;
    this.screen.noteOutput(from, this.filter.push(data));
    this.lastOutputAt = Date.now();
    for (const { viewer } of this.clients.attached) viewer.pump();
    this.pace();
  }

  private onQuery(query: string, replyKind: string): void {
    const { modes, size } = this;
    this.answers.ask(query, replyKind, { offset: this.log.end, modes, size, active: this.clients.active });
  }

  private onModeSet(mode: number, wasOn: boolean): void {
    if (mode === BRACKETED_PASTE) this.typist.noteReader();
    this.reports.noteMode(mode, wasOn);
  }

  /** Types an answer or a report. A program that reads none of them loses the newest. */
  private typeOwn(text: string): void {
    if (this.pty.hasRoomFor(text.length)) this.pty.write(Buffer.from(text, "latin1"));
  }

  private onExit(code: number): void {
    const from = this.log.end;
    this.filter.finish(code);
    this.screen.noteOutput(from, false);
    this.exitCode = code;
    for (const { viewer } of this.clients.attached) viewer.pump();
    this.ended.resolve(code);
  }

  private fit(): void {
    const { active } = this.clients;
    if (active) this.resize(active.size);
  }

  private resize(size: WindowSize): void {
    if (isSameWindow(size, this.size) || this.exitCode !== undefined) return;
    if (!isSameSize(size, this.size)) {
      // What the program has printed already belongs before the change, even if a slow viewer has held it back.
      if (!this.screen.isBehind) this.pty.readWaiting();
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

  private release(client: Client, how: "detached" | "lost"): void {
    const { viewer, queries } = client;
    if (!viewer) return;
    viewer.stop();
    this.clients.setViewer(client, undefined);
    if (how === "lost") {
      queries.answerAll(viewer.lastHeardAt);
      return;
    }
    // Its terminal has had the queries that were sent. Answering those now would type at the next prompt.
    queries.answerUnsent();
    this.clients.forget(client);
  }
}
