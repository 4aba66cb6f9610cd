// One run of a job: its process, from the start until its output is in the log.
import { once } from "node:events";
import { constants } from "node:os";
import { messageOf } from "#lib/base/errors.js";
import { TIMED_OUT_CODE } from "#proto/limits.js";
import { sendOutput } from "../exec/command-output.js";
import { type CommandRequest, startCommand } from "../exec/start-command.js";
import type { Environment } from "../processes/environment.js";
import { endProcessTree } from "../processes/process-tree.js";
import type { JobLog } from "./job-log.js";
import type { EndedRun } from "./job-record.js";

/** The code of a command that could not be started, as `exec` gives. */
const NOT_STARTED_CODE = 255;

export type RunEnd = Pick<EndedRun, "code" | "outcome">;
type EndReason = Exclude<EndedRun["outcome"], "exited">;

export class JobRun {
  /** Why the agent ends the run, if it does. The first reason counts. */
  private reason: EndReason | undefined;
  private pid: number | undefined;
  private hasExited = false;
  private killing: Promise<void> | undefined;

  constructor(private readonly log: JobLog) {}

  /** Whether the run's end is decided, though it may not have come yet. */
  get isEnding(): boolean {
    return this.hasExited || this.reason !== undefined;
  }

  /** Call this once. It never rejects: why a command could not be started goes into the log. */
  async run(command: CommandRequest, environment: Environment): Promise<RunEnd> {
    let code: number | null = null;
    try {
      if (!this.reason) code = await this.runProcess(command, environment);
    } catch (error) {
      this.hasExited = true;
      this.log.send(Buffer.from(`netclode: ${messageOf(error)}\n`));
      code = NOT_STARTED_CODE;
    }
    await this.log.flush();
    if (this.reason === "timed-out") code = TIMED_OUT_CODE;
    return { code, outcome: this.reason ?? "exited" };
  }

  /** Ends the process and all that it started. A process that has exited by itself keeps its outcome. */
  end(reason: EndReason): void {
    if (this.hasExited) return;
    this.reason ??= reason;
    if (this.pid !== undefined) this.killing ??= endProcessTree(this.pid, "SIGTERM");
  }

  private async runProcess(command: CommandRequest, environment: Environment): Promise<number> {
    const { pid, child, stdin, stdout, stderr } = await startCommand(command, environment, { mergesErrors: true });
    this.pid = pid;
    stdin.destroy();
    const timer = command.timeoutMs > 0 ? setTimeout(() => this.end("timed-out"), command.timeoutMs) : undefined;
    const exited = once(child, "exit").finally(() => {
      this.hasExited = true;
      clearTimeout(timer);
    });
    if (this.reason) this.end(this.reason);
    // While the agent ends the tree, what the other processes print on their way out belongs in the log too.
    const ended = exited.then(() => this.killing);
    await Promise.all([sendOutput(stdout, this.log, ended), sendOutput(stderr, this.log, ended)]);
    const [status, signal] = (await exited) as [number | null, NodeJS.Signals];
    return status ?? 128 + constants.signals[signal];
  }
}
