// Works out a terminal's status from its output. It never reads the screen's text.
//
// The sources, best first, are: a program's own reports; its title; a notification sequence or a bell; and a command
// that has run for a while. `netclode notify` counts beside all of them.

import { isResult } from "#lib/activity/activity.js";
import { hasByte } from "#lib/base/find-byte.js";
import { BRACKETED_PASTE } from "#lib/terminal/modes.js";
import { hasGroupEnded } from "../../processes/foreground-program.js";
import { type CommandSource, CommandTimer, type FirstCommand } from "./command-timer.js";
import { NotificationReader } from "./notification-reader.js";
import { ProgramReports } from "./program-reports.js";
import { decodeBytes, idleAfter, mostUrgent, type Status } from "./status.js";
import { statusAfterTitle } from "./title-status.js";

const OSC = /^\x1b\](\d+);(.*)(?:\x07|\x1b\\)$/s;
const FULL_RESET = "\x1bc";
const LF = 0x0a;
const CR = 0x0d;
/** A bell this soon after a key other than Return complains about that key, as when Tab has nothing to complete. */
const KEY_BELL_MS = 1_000;
/** A command that ends this soon after a viewer's key was ended by that key, and is no news. */
const QUIT_KEY_MS = 2_000;
/** How long after output the tracker checks that the program or command whose status it holds still runs. */
const CHECK_AFTER_OUTPUT_MS = 500;
/** A program can also end in silence. So while one says that it is working or blocked, it is checked this often. */
const CHECK_IN_SILENCE_MS = 5_000;

export class StatusTracker {
  readonly reports = new ProgramReports();
  private readonly notifications = new NotificationReader();
  private readonly commands: CommandTimer;
  private fromTitle: Status | undefined;
  /** From a notification, a bell, or a program or command that has ended. */
  private result: Status | undefined;
  /** From `netclode notify`. */
  private told: Status | undefined;
  /** Whether the running program has sent a report. From then on, no lesser source counts. */
  private hasReported = false;
  /** The process group that the reports or the title belong to, once that has been looked up. */
  private programGroup: number | undefined;
  private checkTimer: NodeJS.Timeout | undefined;
  private silenceTimer: NodeJS.Timeout | undefined;
  /** Whether the last check found the command over. */
  private seemedOver = false;
  private lastViewerKeyAt = 0;
  private ignoreBellsUntil = 0;

  /** `onChange` is called whenever `status` may have changed. */
  constructor(
    private readonly source: CommandSource,
    private readonly onChange: () => void,
  ) {
    this.commands = new CommandTimer(source, onChange);
  }

  get status(): Status | undefined {
    const fromProgram = this.hasReported ? this.reports.status : this.fromTitle;
    const fromCommand = this.hasReported || this.fromTitle ? undefined : this.commands.status;
    return mostUrgent([this.told, fromProgram, this.result, fromCommand]);
  }

  /** Whether a coding agent's title says that it waits for a task. */
  get isReadyByTitle(): boolean {
    return this.fromTitle?.state === "idle";
  }

  /** Takes one whole escape sequence, with one character for each byte. */
  observe(sequence: string): void {
    if (sequence === FULL_RESET) {
      this.forgetProgram();
      this.result = undefined;
      this.onChange();
      return;
    }
    const [, command, rest = ""] = OSC.exec(sequence) ?? [];
    if (command === "7501") this.onReport(rest);
    else if (command === "0" || command === "2") this.onTitle(decodeBytes(rest));
    else if (command === "133") this.onShellIntegration(rest);
    else if (command !== undefined) this.onNotification(this.notifications.read(command, rest));
  }

  noteBell(): void {
    // A bell says less than a result that is there already.
    if (!this.result && Date.now() >= this.ignoreBellsUntil) this.onNotification("");
  }

  /** A shell prints something when it finds that its program was killed, so output is when to check. */
  noteOutput(): void {
    if (this.hasProgramStatus || this.commands.isRunning) this.checkSoon();
  }

  /** Shells turn bracketed paste on at each prompt. That reveals the prompts of those that print no mark. */
  notePasteMode(): void {
    const mayHaveEnded = this.hasProgramStatus || this.commands.isRunning;
    if (mayHaveEnded && this.source.foreground()?.isInteractiveShell) this.notePrompt(undefined);
    this.commands.notePasteMode();
    if (mayHaveEnded) this.onChange();
  }

  notePromptMark(code: number): void {
    this.commands.noteMark();
    this.notePrompt(code);
  }

  /** The shell is back at its prompt, or has ended. `code` is unset if it does not tell the command's exit code. */
  notePrompt(code: number | undefined): void {
    const ofCommand = this.commands.finish(code);
    this.endProgram();
    const wasQuit = Date.now() - this.lastViewerKeyAt < QUIT_KEY_MS;
    // What the program has said itself is kept, unless that was "done" and it then failed. A bare bell said nothing.
    if (ofCommand && !wasQuit) {
      this.result = mostUrgent(this.result?.message ? [this.result, ofCommand] : [ofCommand, this.result]);
    }
    // The next command may have been typed ahead.
    this.commands.restart();
    this.onChange();
  }

  noteInput(keys: Uint8Array, from: "viewer" | "send"): void {
    if (from === "viewer") this.lastViewerKeyAt = Date.now();
    this.ignoreBellsUntil = hasByte(keys, CR) || hasByte(keys, LF) ? 0 : Date.now() + KEY_BELL_MS;
    this.commands.restart();
  }

  noteFirstCommand(command: FirstCommand): void {
    this.commands.startWith(command);
  }

  keepResult(result: Status): void {
    this.result = result;
    this.onChange();
  }

  tell(status: Status): void {
    this.told = status;
    this.onChange();
  }

  markResultsSeen(): void {
    if (!this.told && !this.result && !this.hasProgramStatus) return;
    this.told = undefined;
    this.result = undefined;
    this.reports.markResultsSeen();
    if (this.fromTitle && isResult(this.fromTitle.state)) this.fromTitle = idleAfter(this.fromTitle);
    this.onChange();
  }

  stop(): void {
    this.commands.stop();
    clearTimeout(this.checkTimer);
    clearTimeout(this.silenceTimer);
  }

  private get hasProgramStatus(): boolean {
    return this.hasReported || this.fromTitle !== undefined;
  }

  private get isAtPrompt(): boolean {
    return this.source.modes.isOn(BRACKETED_PASTE) && this.source.foreground()?.isInteractiveShell === true;
  }

  private onReport(body: string): void {
    if (!this.reports.take(body)) return;
    this.hasReported = true;
    this.fromTitle = undefined;
    // A program that merely starts, as after a resume, does not outdate a result that nobody has seen.
    if (this.reports.status && this.reports.status.state !== "idle") this.result = undefined;
    this.programGroup = undefined;
    this.onChange();
  }

  private onTitle(title: string): void {
    if (this.hasReported) return;
    const status = statusAfterTitle(title, this.fromTitle);
    if (status === this.fromTitle) return;
    // Codex keeps animating its title behind the prompt when its launcher has been killed, and can get no more input.
    if (!this.fromTitle && this.isAtPrompt) return;
    if (status?.state === "working") this.result = undefined;
    this.fromTitle = status;
    this.programGroup = undefined;
    this.onChange();
  }

  /** Shells such as fish send "A" at a prompt, and before that "D" with the command's exit code. */
  private onShellIntegration(body: string): void {
    const [kind, code = ""] = body.split(";");
    if (kind === "A" || kind === "D")
      this.notePrompt(kind === "D" && /^\d{1,3}$/.test(code) ? Number(code) : undefined);
  }

  private onNotification(message: string | undefined): void {
    const hasBetterSource = this.hasReported || (this.fromTitle && this.fromTitle.state !== "idle");
    if (message === undefined || hasBetterSource) return;
    this.result = { state: "done", kind: "", message, app: "" };
    this.onChange();
  }

  private checkSoon(): void {
    this.checkTimer ??= setTimeout(() => {
      this.checkTimer = undefined;
      this.checkCommand();
      this.checkProgram();
    }, CHECK_AFTER_OUTPUT_MS);
  }

  /** For a shell that shows no sign of its prompt. It takes two checks, in case a mark with the exit code is coming. */
  private checkCommand(): void {
    const seemedOver = this.seemedOver;
    this.seemedOver = this.commands.seemsOver();
    if (this.seemedOver && seemedOver) this.notePrompt(undefined);
    if (this.seemedOver) this.checkSoon();
  }

  /**
   * Catches a program that has ended with no prompt after it. The group is looked up late on purpose: a script may have
   * a short-lived helper report for the command that follows.
   */
  private checkProgram(): void {
    clearTimeout(this.silenceTimer);
    if (!this.hasProgramStatus) return;
    if (this.programGroup === undefined) {
      this.programGroup = this.source.foreground()?.group;
    } else if (hasGroupEnded(this.programGroup)) {
      this.endProgram();
      this.onChange();
    }
    const state = (this.reports.status ?? this.fromTitle)?.state;
    if (state !== "working" && state !== "blocked") return;
    this.silenceTimer = setTimeout(() => this.checkProgram(), CHECK_IN_SILENCE_MS);
  }

  /** Of all that the program has said, only a result outlives it. */
  private endProgram(): void {
    const fromTitle = this.fromTitle && isResult(this.fromTitle.state) ? this.fromTitle : undefined;
    this.result = mostUrgent([this.reports.result(), fromTitle, this.result]);
    this.forgetProgram();
  }

  private forgetProgram(): void {
    this.reports.clear();
    this.fromTitle = undefined;
    this.hasReported = false;
    this.programGroup = undefined;
  }
}
