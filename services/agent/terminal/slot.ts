// The place of one named terminal. It holds the terminal's shell once that has started, and what outlives a pause.
import { basename } from "node:path";
import { type Activity, isResult } from "#lib/activity/activity.js";
import { workingFolderOf } from "../processes/foreground-program.js";
import { SHELL } from "../processes/launcher.js";
import { peekEarlierOutput } from "./saved/earlier-output.js";
import type { SavedTerminal } from "./saved/saved-file.js";
import { clampSize, type Size } from "./size.js";
import type { FirstCommand } from "./status/command-timer.js";
import { Terminal, type TerminalOptions } from "./terminal.js";
import type { Presence } from "./viewers/presence.js";

/** A command is planned for the attach that follows. If that never comes, it must not surprise a later one. */
const PLAN_LIFETIME_MS = 60_000;

export interface TerminalDescription {
  name: string;
  size: Size;
  viewers: number;
  attached: Presence[];
  title: string;
  cwd: string;
  activity: Activity | undefined;
  notStarted: boolean;
  onResume: string;
}

export class Slot {
  terminal: Terminal | undefined;
  private plan: (FirstCommand & { argv: string[]; madeAt: number }) | undefined;

  /** Only `capture` brings `saved` up to date with a running terminal. */
  constructor(
    readonly name: string,
    readonly saved: SavedTerminal = { name, cwd: "", cols: 0, rows: 0, onResume: "", earlierOutput: "" },
  ) {}

  get state(): "not-started" | "running" | "ended" {
    if (!this.terminal) return "not-started";
    return this.terminal.exitCode === undefined ? "running" : "ended";
  }

  get runningTerminal(): Terminal | undefined {
    return this.state === "running" ? this.terminal : undefined;
  }

  /** Whether it is of any further use: a terminal that has ended is, for as long as it has a result to show. */
  get isKept(): boolean {
    return this.state !== "ended" || this.terminal?.activity.current !== undefined;
  }

  /** Whether a shell has ever run in it, before or after a pause. */
  get hasRun(): boolean {
    return this.saved.cwd !== "";
  }

  get hasPlannedCommand(): boolean {
    return this.plan !== undefined && Date.now() - this.plan.madeAt < PLAN_LIFETIME_MS;
  }

  planCommand(argv: string[]): void {
    this.plan = argv[0] ? { argv, name: basename(argv[0]), isAwaited: true, madeAt: Date.now() } : undefined;
  }

  planResumeCommand(): void {
    const argv = [SHELL, "--norc", "-c", this.saved.onResume];
    this.plan = { argv, name: "on-resume", isAwaited: false, madeAt: Date.now() };
  }

  start(options: Pick<TerminalOptions, "size" | "cwd" | "env" | "listener" | "heap">): Terminal {
    const { name, saved } = this;
    const plan = this.hasPlannedCommand ? this.plan : undefined;
    this.plan = undefined;
    const terminal = new Terminal({ ...options, name, argv: plan?.argv ?? [], earlierOutput: saved.earlierOutput });
    this.terminal = terminal;
    if (saved.result) terminal.activity.restore(saved.result);
    if (plan) terminal.activity.tracker.noteFirstCommand(plan);
    const { cols, rows } = options.size;
    Object.assign(saved, { cwd: options.cwd, cols, rows, earlierOutput: "", result: undefined });
    return terminal;
  }

  /** Undefined if there is nothing to show. */
  async peek(scrollback: number): Promise<string | undefined> {
    const { terminal, saved } = this;
    if (terminal) return terminal.peek(scrollback);
    return saved.earlierOutput ? peekEarlierOutput(saved.earlierOutput, clampSize(saved), scrollback) : undefined;
  }

  async describe(): Promise<TerminalDescription> {
    const { name, terminal, saved } = this;
    return {
      name,
      size: terminal?.size ?? clampSize(saved),
      viewers: terminal?.viewers ?? 0,
      attached: terminal?.attachedUsers ?? [],
      title: terminal?.title ?? "",
      cwd: await this.folder(),
      activity: terminal ? terminal.activity.current : saved.result,
      notStarted: this.state !== "running",
      onResume: saved.onResume,
    };
  }

  /** Notes in `saved` how the terminal is now. Each part is stored as it comes, since a pause may not wait for all. */
  async capture(withScreen: boolean): Promise<void> {
    const { terminal, saved } = this;
    if (!terminal) return;
    const activity = terminal.activity.current;
    saved.result = activity && isResult(activity.state) ? activity : undefined;
    saved.cols = terminal.size.cols;
    saved.rows = terminal.size.rows;
    saved.cwd = await this.folder();
    if (withScreen) saved.earlierOutput = await terminal.drawAsEarlierOutput();
  }

  private async folder(): Promise<string> {
    const running = this.runningTerminal;
    return (running && (await workingFolderOf(running.pid))) || this.saved.cwd;
  }
}
