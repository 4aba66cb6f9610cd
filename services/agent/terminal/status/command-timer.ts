// Notices a foreground command that runs for a while, for programs that say nothing about themselves.
import { formatDuration } from "#lib/base/units.js";
import { BRACKETED_PASTE, type TerminalModes } from "#lib/terminal/modes.js";
import { type ForegroundProgram, hasGroupEnded } from "../../processes/foreground-program.js";
import type { Status } from "./status.js";

/** A command counts once it has run for this long without input. Nobody walks away from a shorter one. */
const LONG_COMMAND_MS = 10_000;
/** The exit codes after Ctrl+C, and after Ctrl+Z on macOS and on Linux. */
const CODES_OF_KEYS = [130, 146, 148];

/** The command that a terminal starts with. Its failure is a result however soon it comes. */
export interface FirstCommand {
  name: string;
  /** Whether its success is too. */
  isAwaited: boolean;
}

interface Command {
  name: string;
  startedAt: number;
  /** Whether its success is a result. */
  counts: boolean;
  /** False for an editor or the like, which waits for its user however long it runs. */
  isWorking: boolean;
  /** The process group that was last seen running it. Unset for a first command, whose end is always marked. */
  group?: number;
}

export interface CommandSource {
  readonly modes: TerminalModes;
  foreground(): ForegroundProgram | undefined;
}

export class CommandTimer {
  private command: Command | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** When a command may last have started. */
  private restartedAt = Date.now();

  constructor(
    private readonly source: CommandSource,
    private readonly onChange: () => void,
  ) {}

  get isRunning(): boolean {
    return this.command !== undefined;
  }

  get status(): Status | undefined {
    const { command } = this;
    return command?.isWorking ? { state: "working", kind: "", message: "", app: command.name } : undefined;
  }

  /** Call this whenever a command may have started. It looks at the foreground once, a while after the last call. */
  restart(): void {
    this.restartedAt = Date.now();
    if (this.timer) this.timer.refresh();
    else this.timer = setTimeout(() => this.look(), LONG_COMMAND_MS);
  }

  startWith({ name, isAwaited }: FirstCommand): void {
    this.command = { name, startedAt: Date.now(), counts: isAwaited, isWorking: false };
    this.restart();
  }

  /** A program has turned bracketed paste on, so it is one that people type into. */
  notePasteMode(): void {
    if (this.command) this.command.isWorking = false;
  }

  /**
   * The shell has marked a prompt, so a command has just ended, even if it was one of the shell's own, such as `wait`.
   */
  noteMark(): void {
    const isLong = Date.now() - this.restartedAt >= LONG_COMMAND_MS;
    if (isLong) this.command ??= { name: "", startedAt: this.restartedAt, counts: true, isWorking: false };
  }

  /** Whether the command's processes have ended, and its shell has the terminal again. */
  seemsOver(): boolean {
    const { command } = this;
    if (command?.group === undefined || !hasGroupEnded(command.group)) return false;
    const program = this.source.foreground();
    if (!program || program.isInteractiveShell) return true;
    command.group = program.group;
    return false;
  }

  /** Returns the result of the command that has ended, if it counted. `code` is unset if the shell does not tell. */
  finish(code: number | undefined): Status | undefined {
    const { command } = this;
    this.command = undefined;
    if (!command || CODES_OF_KEYS.includes(code ?? 0) || (!code && !command.counts)) return undefined;
    // A first command that shows a prompt is itself a shell, and has not ended.
    if (code === undefined && command.group === undefined) return undefined;
    const app = command.name;
    // The code is that of the whole command line, of which this program may have been only a part.
    const program = app ? ` (${app})` : "";
    const message = `The command ${outcomeOf(code)} after ${formatDuration(Date.now() - command.startedAt)}${program}`;
    return { state: code ? "error" : "done", kind: "", message, app };
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private look(): void {
    const { modes } = this.source;
    const program = this.source.foreground();
    if (!program || program.isInteractiveShell) return;
    const { name, group } = program;
    this.command ??= { name, group, startedAt: this.restartedAt, counts: true, isWorking: false };
    this.command.counts = true;
    this.command.isWorking = !modes.isOn(BRACKETED_PASTE) && !modes.isOnAlternateScreen;
    this.onChange();
  }
}

function outcomeOf(code: number | undefined): string {
  if (code === undefined) return "ended with an unknown exit code";
  return code === 0 ? "succeeded" : `exited with ${code}`;
}
