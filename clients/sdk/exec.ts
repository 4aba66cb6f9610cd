// Runs a command in a session, without a terminal.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { abortable, finishesWithin } from "#lib/base/waiting.js";
import type { ClientStream } from "#lib/rpc/stream.js";
import { TIMED_OUT_CODE } from "#proto/limits.js";
import { ProcessService } from "#proto/netclode/v1/process_pb.js";
import { BoundedBuffer, type Content, framesOf } from "./content.js";
import type { Session } from "./session.js";
import type { WaitOptions } from "./sessions.js";
import { timeoutMsOf } from "./time.js";
import type { Rpc } from "./transport/rpc.js";

/**
 * How long an abort waits for the command to end. The agent allows a second between SIGTERM and SIGKILL. After this
 * wait the call is aborted, which also ends the command.
 */
const STOP_MS = 2_000;
/** After the time-out, this much silence means that the agent is not going to report it. */
const OVERDUE_MS = 3_000;
/**
 * A short second wait, after the first has run out. If this process was suspended, as by Ctrl+Z, its timers fire before
 * it reads the answers that arrived meanwhile.
 */
const RECHECK_MS = 200;

type ExecStream = ClientStream<typeof ProcessService.method.exec>;

export interface ExecOptions extends WaitOptions {
  /** Where the command runs: relative to the workspace, absolute, or starting with "~". Default: the workspace. */
  cwd?: string | undefined;
  /** Variables to set on top of the session's own. Default: none. */
  env?: Record<string, string> | undefined;
  /** The command's input. Default: empty. */
  stdin?: Content | undefined;
  /**
   * How long the command may run: milliseconds, or text such as "10m". It ends the call even if the session does not
   * answer. Default: no limit.
   */
  timeout?: number | string | undefined;
  /**
   * Called with the output as it arrives, and the result's `stdout` is then empty. If it returns a promise, no more is
   * read until that resolves.
   */
  onStdout?: ((data: Uint8Array) => unknown) | undefined;
  /** Like `onStdout`, for the error output. */
  onStderr?: ((data: Uint8Array) => unknown) | undefined;
  /** The most bytes that the result may hold of each stream. More fails with "limit". Default: 64 MiB. */
  maxBytes?: number | undefined;
}

export interface ExecResult {
  /** The exit code. It is 128 + n after signal n, 127 if there is no such program, and 124 after a time-out. */
  code: number;
  timedOut: boolean;
  /** The output, decoded as UTF-8. It is empty if `onStdout` was given. */
  stdout: string;
  /** The error output, decoded as UTF-8. It is empty if `onStderr` was given. */
  stderr: string;
}

/** @internal */
export async function exec(rpc: Rpc, session: Session, argv: string[], options: ExecOptions): Promise<ExecResult> {
  const { cwd, env, stdin = "", signal } = options;
  if (!Array.isArray(argv))
    throw new NetclodeError("invalid", 'Give the command as an array, such as ["sh", "-c", "make && make test"].');
  const timeoutMs = timeoutMsOf(options.timeout);
  // The call outlives the caller's signal by a moment, so that the command has gone when this rejects.
  const call = new AbortController();
  const deadline = timeoutMs > 0 ? performance.now() + timeoutMs : undefined;
  const output = new Output(options);
  try {
    const opening = rpc.open(ProcessService.method.exec, { isBulk: true, signal: call.signal });
    const stream = await abortable(unlessOverdue(opening, deadline), signal);
    stream.send({ session: session.id, frame: { case: "start", value: { argv, cwd, env, timeoutMs } } });
    sendInput(stream, stdin).catch((error: unknown) => {
      if (!stream.signal.aborted) call.abort(NetclodeError.from(error, "failed"));
    });
    const result = receive(stream, output, deadline);
    return await abortable(result, signal).catch(async (error: unknown) => {
      if (signal?.aborted) {
        stream.send({ frame: { case: "stop", value: true } });
        await finishesWithin(result, STOP_MS).catch(() => {});
      }
      throw error;
    });
  } catch (error) {
    if (error instanceof Overdue) {
      const warning = `Session ${session.name} does not answer, so the command may not have started, or may still run.`;
      await output.add("stderr", new TextEncoder().encode(`netclode: ${warning} A pause ends it.\n`));
      return output.result(TIMED_OUT_CODE, true);
    }
    if (!hasReason(error, "unavailable")) throw NetclodeError.from(error, "failed");
    const message = `The link to ${session.name} broke, so the command's result is unknown: ${error.message}`;
    throw new NetclodeError("unavailable", message, { cause: error });
  } finally {
    call.abort();
  }
}

async function sendInput(stream: ExecStream, stdin: Content): Promise<void> {
  for await (const value of framesOf(stdin)) await stream.write({ frame: { case: "stdin", value } });
  stream.send({ frame: { case: "stdinEnd", value: true } });
}

async function receive(stream: ExecStream, output: Output, deadline: number | undefined): Promise<ExecResult> {
  for (;;) {
    const message = await unlessOverdue(stream.next(), deadline);
    if (!message) throw new NetclodeError("unavailable", "The stream ended without an exit code.");
    const { frame } = message;
    if (frame.case === "stdout" || frame.case === "stderr") await output.add(frame.case, frame.value);
    else if (frame.case === "exit") return output.result(frame.value.code, frame.value.timedOut);
  }
}

class Overdue extends Error {}

/**
 * Throws Overdue if the agent stays silent after the deadline. The agent enforces the time-out itself. Only its silence
 * counts here, so a caller that is still reading output after the deadline loses none of it.
 */
async function unlessOverdue<Answer>(answer: Promise<Answer>, deadline: number | undefined): Promise<Answer> {
  if (deadline === undefined) return answer;
  const waitMs = Math.max(0, deadline - performance.now()) + OVERDUE_MS;
  if (await finishesWithin(answer, waitMs)) return answer;
  if (await finishesWithin(answer, RECHECK_MS)) return answer;
  throw new Overdue();
}

/** Hands each stream to the caller's handler, or else collects it for the result. */
class Output {
  private readonly stdout: BoundedBuffer;
  private readonly stderr: BoundedBuffer;

  constructor(private readonly options: ExecOptions) {
    const { maxBytes } = options;
    this.stdout = new BoundedBuffer("The command's output", "Take it with onStdout, or raise maxBytes.", maxBytes);
    this.stderr = new BoundedBuffer(
      "The command's error output",
      "Take it with onStderr, or raise maxBytes.",
      maxBytes,
    );
  }

  add(name: "stdout" | "stderr", data: Uint8Array): unknown {
    const handler = name === "stdout" ? this.options.onStdout : this.options.onStderr;
    return handler ? handler(data) : this[name].add(data);
  }

  result(code: number, timedOut: boolean): ExecResult {
    return { code, timedOut, stdout: this.stdout.text(), stderr: this.stderr.text() };
  }
}
