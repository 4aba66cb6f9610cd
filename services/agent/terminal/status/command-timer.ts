// Notices a foreground command that runs for a while, for programs that say nothing about themselves.
import { formatDuration } from "#lib/base/units.js";
import { BRACKETED_PASTE, type TerminalModes } from "#lib/terminal/modes.js";
import type { ForegroundProgram } from "../../processes/foreground-program.js";
import type { Status } from "./status.js";

/** A command counts once it has run for this long without input. Nobody walks away from a shorter one. */
const LONG_COMMAND_MS = 10_000;
/** The exit codes after Ctrl+C, and after Ctrl+Z on macOS and on Linux. */
const CODES_OF_KEYS = [130, 146, 148];

interface Command {
  name: string;
  startedAt: number;
  /** False for an editor or the like, which waits for its user however long it runs. */
  isWorking: boolean;
}

export interface CommandSource {
  readonly modes: TerminalModes;
  foreground(): ForegroundProgram | undefined;
}

export class CommandTimer {
  private command: Command | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** Whether the shell has a line editor that turns bracketed paste on at its prompt, and off for each command. */
  private hasSeenPasteMode = false;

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
    if (this.timer) this.timer.refresh();
    else this.timer = setTimeout(() => this.look(), LONG_COMMAND_MS);
  }

  /** Has a command count however short it is. */
  expect(name: string): void {
    this.command = { name, startedAt: Date.now(), isWorking: false };
  }

  /** A program has turned bracketed paste on, so it is one that people type into. */
  notePasteMode(): void {
    this.hasSeenPasteMode = true;
    if (this.command) this.command.isWorking = false;
  }

  /** Returns the result of the command that has ended, if it counted. `code` is unset if the shell does not tell. */
  finish(code: number | undefined): Status | undefined {
    const { command } = this;
    this.command = undefined;
    if (!command || CODES_OF_KEYS.includes(code ?? 0)) return undefined;
    const app = command.name;
    const outcome = code ? `exited with ${code}` : "ended";
    // The code is that of the whole command line, of which this program may have been only a part.
    const program = app ? ` (${app})` : "";
    const message = `The command ${outcome} after ${formatDuration(Date.now() - command.startedAt)}${program}`;
    return { state: code ? "error" : "done", kind: "", message, app };
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private look(): void {
    const { modes } = this.source;
    const program = this.source.foreground();
    const isPasteOn = modes.isOn(BRACKETED_PASTE);
    // The shell itself is in the foreground while it runs a loop, or a command of its own such as `wait`.
    const isAtPrompt = program?.isInteractiveShell && (isPasteOn || !this.hasSeenPasteMode);
    if (!program || isAtPrompt) return;
    const name = program.isInteractiveShell ? "" : program.name;
    this.command ??= { name, startedAt: Date.now() - LONG_COMMAND_MS, isWorking: false };
    this.command.isWorking = !isPasteOn && !modes.isOnAlternateScreen;
    this.onChange();
  }
}
