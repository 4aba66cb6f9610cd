// Runs a command in a session, without a terminal.
import { hasReason, NetclodeError } from "../../lib/base/errors.js";
import { parseDurationMs } from "../../lib/base/units.js";
import { abortable, finishesWithin } from "../../lib/base/waiting.js";
import type { ClientStream } from "../../lib/rpc/stream.js";
import { MAX_EXEC_TIMEOUT_MS, TIMED_OUT_CODE } from "../../proto/limits.js";
import { ProcessService } from "../../proto/netclode/v1/process_pb.js";
import { type Content, framesOf, Gathered } from "./content.js";
import type { Session } from "./session.js";
import type { WaitOptions } from "./sessions.js";
import type { Rpc } from "./transport/rpc.js";

/** The agent allows a second between SIGTERM and SIGKILL. Breaking the call afterwards ends the command too. */
const STOP_MS = 2_000;
/** After the time-out, this much silence means that the agent is not going to report it. */
const OVERDUE_MS = 3_000;
/** A process that was stopped runs its timers before it reads what has arrived, so a wait ends with a second look. */
const SECOND_LOOK_MS = 200;

type ExecStream = ClientStream<typeof ProcessService.method.exec>;

export interface ExecOptions extends WaitOptions {
  /** Relative to the workspace, absolute, or starting with "~". Default: the workspace. */
  cwd?: string | undefined;
  env?: Record<string, string> | undefined;
  /** Default: empty. */
  stdin?: Content | undefined;
  /** Milliseconds, or text such as "10m". It ends the call even if the session does not answer. Default: no limit. */
  timeout?: number | string | undefined;
  /** Takes the bytes as they come, in place of the result's `stdout`. Return a promise to pace the command. */
  onStdout?: ((data: Uint8Array) => unknown) | undefined;
  onStderr?: ((data: Uint8Array) => unknown) | undefined;
  /** The most that the result may hold of each stream. Default: 64 MiB. */
  maxBytes?: number | undefined;
}

export interface ExecResult {
  /** 128 + n for death by signal n, 127 for no such program, and 124 after a time-out. */
  code: number;
  timedOut: boolean;
  /** Decoded as UTF-8. Empty when a handler took the bytes. */
  stdout: string;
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
      const doubt = `Session ${session.name} does not answer, so the command may not have started, or may still run.`;
      await output.add("stderr", new TextEncoder().encode(`netclode: ${doubt} A pause ends it.\n`));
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

/** The agent enforces the time-out. Only its silence counts here, so a caller that reads slowly loses nothing. */
async function unlessOverdue<Answer>(answer: Promise<Answer>, deadline: number | undefined): Promise<Answer> {
  if (deadline === undefined) return answer;
  const waitMs = Math.max(0, deadline - performance.now()) + OVERDUE_MS;
  if ((await finishesWithin(answer, waitMs)) || (await finishesWithin(answer, SECOND_LOOK_MS))) return answer;
  throw new Overdue();
}

/** Hands each stream to the caller's handler, or else gathers it for the result. */
class Output {
  private readonly stdout: Gathered;
  private readonly stderr: Gathered;

  constructor(private readonly options: ExecOptions) {
    const { maxBytes } = options;
    this.stdout = new Gathered("The command's output", "Take it with onStdout, or raise maxBytes.", maxBytes);
    this.stderr = new Gathered("The command's error output", "Take it with onStderr, or raise maxBytes.", maxBytes);
  }

  add(name: "stdout" | "stderr", data: Uint8Array): unknown {
    const handler = name === "stdout" ? this.options.onStdout : this.options.onStderr;
    return handler ? handler(data) : this[name].add(data);
  }

  result(code: number, timedOut: boolean): ExecResult {
    return { code, timedOut, stdout: this.stdout.text(), stderr: this.stderr.text() };
  }
}

function timeoutMsOf(timeout: number | string | undefined): number {
  const ms = Math.ceil(typeof timeout === "string" ? parseDurationMs(timeout) : (timeout ?? 0));
  if (ms >= 0 && ms <= MAX_EXEC_TIMEOUT_MS) return ms;
  throw new NetclodeError("invalid", "A time-out must be between 0, for none, and 24 days.");
}
