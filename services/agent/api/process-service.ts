// ProcessService: runs a command, and joins its standard streams to the call.
import { once } from "node:events";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import { NetclodeError } from "#lib/base/errors.js";
import { onAbort } from "#lib/base/waiting.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { TIMED_OUT_CODE } from "#proto/limits.js";
import { ProcessService } from "#proto/netclode/v1/process_pb.js";
import { type OutputSink, sendOutput } from "../exec/command-output.js";
import type { PipedProcess } from "../exec/spawn-piped.js";
import { startCommand } from "../exec/start-command.js";
import type { Environment } from "../processes/environment.js";
import { endProcessTree } from "../processes/process-tree.js";
import type { AgentRouter } from "./router.js";

type ExecStream = ServerStream<typeof ProcessService.method.exec>;

export function addProcessService(router: AgentRouter, environment: Environment): void {
  router.stream(ProcessService.method.exec, async (stream) => {
    const { frame } = await stream.first();
    if (frame.case !== "start") throw new NetclodeError("invalid", "The first frame of an exec must be `start`.");
    const command = await startCommand(frame.value, environment);
    await serve(stream, command, frame.value.timeoutMs);
  });
}

async function serve(stream: ExecStream, command: PipedProcess, timeoutMs: number): Promise<void> {
  let ending: Promise<void> | undefined;
  let timedOut = false;
  const end = (): void => {
    ending ??= endProcessTree(command.pid, "SIGTERM");
  };
  const onTimeout = (): void => {
    timedOut = true;
    end();
  };
  const timer = timeoutMs > 0 ? setTimeout(onTimeout, timeoutMs) : undefined;
  const stopListening = onAbort(stream.signal, end);
  const exited = once(command.child, "exit").finally(() => clearTimeout(timer));
  receiveInput(stream, command.stdin, end);
  try {
    const forward = (name: "stdout" | "stderr"): Promise<void> => {
      const sink: OutputSink = {
        send: (value) => stream.send({ frame: { case: name, value } }),
        drained: () => stream.channel.drained(),
      };
      return sendOutput(command[name], sink, exited);
    };
    await Promise.all([forward("stdout"), forward("stderr")]);
    const [status, signal] = (await exited) as [number | null, NodeJS.Signals];
    await ending;
    const code = timedOut ? TIMED_OUT_CODE : (status ?? 128 + constants.signals[signal]);
    stream.send({ frame: { case: "exit", value: { code, timedOut } } });
  } finally {
    stopListening();
    command.stdin.destroy();
  }
}

function receiveInput(stream: ExecStream, stdin: Writable, onStop: () => void): void {
  const resume = (): void => stream.channel.resume();
  // A command need not read its input, so the call also goes on when stdin fails or closes.
  stdin.on("error", resume).on("close", resume).on("drain", resume);
  stream.listen({
    message({ frame }) {
      if (frame.case === "stop") {
        onStop();
      } else if (frame.case === "stdinEnd") {
        stdin.end();
      } else if (frame.case === "start") {
        throw new NetclodeError("invalid", "Only the first frame of an exec may be `start`.");
      } else if (frame.case === "stdin" && stdin.writable) {
        const hasRoom = stdin.write(frame.value);
        if (!hasRoom) stream.channel.pause();
      }
    },
    // If the call broke, stdin is not ended here, or the command would take part of its input for all of it.
    end(error) {
      if (!error) stdin.end();
    },
  });
}
