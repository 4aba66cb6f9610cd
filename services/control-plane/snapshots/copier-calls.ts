// Calls a session's copier, which is started first if need be.
import type { DescMethod, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { backoffMs, onAbort, sleep } from "#lib/base/waiting.js";
import type { Http2Connection } from "#lib/rpc/node/http2-connection.js";
import { Stream } from "#lib/rpc/stream.js";
import { CopierService } from "#proto/netclode/v1/copier_pb.js";
import { connectToAgent } from "../agents/agents.js";
import type { CopierOptions, Copiers } from "../backends/copiers.js";
import type { Sandbox } from "../backends/sandboxes.js";

const GREET_TIMEOUT_MS = 3_000;
const FIRST_RETRY_MS = 30;
const MAX_RETRY_MS = 500;
/** How long a copier that the backend says is running may fail to answer. */
const GIVE_UP_MS = 30_000;

/** Runs `work` on a connection to a copier that has just answered. Whatever `work` has left open then ends. */
export async function withCopier<Result>(
  copiers: Copiers,
  sandbox: Sandbox,
  options: CopierOptions,
  work: (copier: Http2Connection) => Promise<Result>,
): Promise<Result> {
  const copier = await connect(copiers, sandbox, options);
  try {
    return await work(copier);
  } catch (error) {
    options.signal.throwIfAborted();
    if (!hasReason(error, "unavailable")) throw error;
    throw new NetclodeError(
      "unavailable",
      `Lost the copier of session ${sandbox.name}, the program that keeps its snapshots: ${error.message}`,
    );
  } finally {
    copier.close();
  }
}

/** Makes a call whose answer is a stream. */
export async function* answersTo<Method extends DescMethod>(
  copier: Http2Connection,
  method: Method,
  request: MessageInitShape<Method["input"]>,
  signal: AbortSignal,
): AsyncGenerator<MessageShape<Method["output"]>, void> {
  const stream = new Stream<Method["output"], Method["input"]>(copier.openChannel(method), method.output, method.input);
  const stopListening = onAbort(signal, (error) => stream.channel.abort(error));
  try {
    stream.send(request);
    stream.channel.end();
    yield* stream;
  } finally {
    stopListening();
    stream.channel.abort();
  }
}

/** A copier may not be listening yet, or may exit for being idle just now. One that has been greeted stays. */
async function connect(copiers: Copiers, sandbox: Sandbox, options: CopierOptions): Promise<Http2Connection> {
  const { signal } = options;
  let giveUpAt: number | undefined;
  for (let attempt = 0; ; attempt++) {
    const { address, key } = await copiers.open(sandbox, options);
    giveUpAt ??= Date.now() + GIVE_UP_MS;
    const copier = connectToAgent(sandbox.id, key, address);
    const timeout = AbortSignal.timeout(GREET_TIMEOUT_MS);
    try {
      await copier.call(CopierService.method.greet, {}, { signal: AbortSignal.any([signal, timeout]) });
      return copier;
    } catch (error) {
      copier.close();
      signal.throwIfAborted();
      if (!timeout.aborted && !hasReason(error, "unavailable")) throw error;
      if (Date.now() > giveUpAt) {
        throw new NetclodeError("failed", `The copier of session ${sandbox.name} does not answer: ${messageOf(error)}`);
      }
    }
    await sleep(backoffMs(attempt, FIRST_RETRY_MS, MAX_RETRY_MS), signal);
  }
}
