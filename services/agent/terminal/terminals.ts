// The named terminals of a sandbox.
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { finishesWithin } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { checkTerminalName } from "#lib/terminal/terminal-name.js";
import type { Environment } from "../processes/environment.js";
import { endProcessTree, signalAll } from "../processes/process-tree.js";
import type { WindowSize } from "./size.js";
import { Terminal } from "./terminal.js";

/** Terminals that have ended count too, but one of them is dropped when a new terminal needs the room. */
const MAX_TERMINALS = 16;
/** How long shells get to save their history. */
const HANG_UP_MS = 2_000;

export interface OpenedTerminal {
  terminal: Terminal;
  isNew: boolean;
  /** Something to tell the user, or "". */
  notice: string;
}

export class Terminals {
  private readonly byName = new Map<string, Terminal>();
  /** Once the agent is stopping, this is the error that every look-up throws. */
  private stopping: NetclodeError | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly log: Logger,
  ) {}

  get lastOutputAt(): number {
    return Math.max(0, ...[...this.byName.values()].map((terminal) => terminal.lastOutputAt));
  }

  /** The terminals whose shells are running, each with its name. */
  running(): [string, Terminal][] {
    return [...this.byName].filter(([, terminal]) => terminal.exitCode === undefined);
  }

  /** The terminal of that name, even if its shell has ended. */
  find(name: string): Terminal | undefined {
    if (this.stopping) throw this.stopping;
    return this.byName.get(checkTerminalName(name));
  }

  /** Like `find`, but with an error that says which terminals there are. */
  require(name: string, state: "running" | "running or ended"): Terminal {
    const terminal = this.find(name);
    if (terminal && (terminal.exitCode === undefined || state !== "running")) return terminal;
    const others = this.running().map(([other]) => other);
    const next = others.length > 0 ? `These are running: ${others.join(", ")}.` : "`netclode shell` starts one.";
    throw new NetclodeError("not-found", `No shell is running in terminal "${checkTerminalName(name)}". ${next}`);
  }

  /** The running terminal of that name, or else a new one, which replaces any that has ended. */
  open(typedName: string, size: WindowSize, cwd = ""): OpenedTerminal {
    const name = checkTerminalName(typedName);
    const existing = this.find(name);
    if (existing && existing.exitCode === undefined) return { terminal: existing, isNew: false, notice: "" };
    this.byName.delete(name);
    this.makeRoom();
    const folder = cwd ? this.environment.findFolder(cwd) : undefined;
    const terminal = this.spawn(size, folder ?? this.environment.defaultFolder());
    this.byName.set(name, terminal);
    this.log.info({ terminal: name, ...size }, "terminal spawned");
    void terminal.ended.promise.then((code) => this.log.info({ terminal: name, code }, "terminal exited"));
    const notice =
      cwd && !folder ? `There is no folder "${printable(cwd, 200)}", so the shell starts in the workspace.` : "";
    return { terminal, isNew: true, notice };
  }

  async close(name: string): Promise<void> {
    const terminal = this.require(name, "running");
    await endProcessTree(terminal.pid);
    await terminal.ended.promise;
  }

  /**
   * Hangs up every shell. The viewers are dismissed first, so that they report a pause and not the death of their
   * shell.
   */
  async hangUp(): Promise<void> {
    this.stopping = new NetclodeError("unavailable", "The session is stopping.");
    for (const terminal of this.byName.values()) terminal.dismissAll(this.stopping);
    const running = this.running().map(([, terminal]) => terminal);
    signalAll(
      running.map(({ pid }) => pid),
      "SIGHUP",
    );
    await finishesWithin(Promise.all(running.map(({ ended }) => ended.promise)), HANG_UP_MS);
  }

  private spawn(size: WindowSize, cwd: string): Terminal {
    try {
      return new Terminal({ size, cwd, env: this.environment.variables() });
    } catch (error) {
      throw new NetclodeError(
        "failed",
        `Cannot start a shell: ${messageOf(error)} The sandbox may be out of processes or memory.`,
      );
    }
  }

  private makeRoom(): void {
    if (this.byName.size < MAX_TERMINALS) return;
    for (const [name, terminal] of this.byName) {
      if (terminal.exitCode === undefined) continue;
      this.byName.delete(name);
      return;
    }
    throw new NetclodeError(
      "limit",
      `This session has ${MAX_TERMINALS} terminals, which is the limit. End one with \`netclode terminals close\`.`,
    );
  }
}
