// ProcessService: runs a command, and joins its standard streams to the call.
import { once } from "node:events";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import { hasCode, messageOf, NetclodeError } from "../../../lib/base/errors.js";
import { onAbort } from "../../../lib/base/waiting.js";
import type { ServerStream } from "../../../lib/rpc/stream.js";
import { MAX_EXEC_TIMEOUT_MS, TIMED_OUT_CODE } from "../../../proto/limits.js";
import { type ExecStart, ProcessService } from "../../../proto/netclode/v1/process_pb.js";
import { sendOutput } from "../exec/command-output.js";
import { type PipedProcess, spawnPiped } from "../exec/spawn-piped.js";
import type { Environment } from "../processes/environment.js";
import { launchInProfile, overriding } from "../processes/launcher.js";
import { endProcessTree } from "../processes/process-tree.js";
import type { AgentRouter } from "../server.js";

type ExecStream = ServerStream<typeof ProcessService.method.exec>;

export function addProcessService(router: AgentRouter, environment: Environment): void {
  router.stream(ProcessService.method.exec, async (stream) => {
    const { frame } = await stream.first();
    if (frame.case !== "start") throw new NetclodeError("invalid", "The first frame of an exec must be `start`.");
    await serve(stream, await start(frame.value, environment), frame.value.timeoutMs);
  });
}

async function start({ argv, cwd, env, timeoutMs }: ExecStart, environment: Environment): Promise<PipedProcess> {
  if (!argv[0]) throw new NetclodeError("invalid", "There is no command to run. Give a program and its arguments.");
  if ([...argv, ...Object.values(env)].some((text) => text.includes("\0")))
    throw new NetclodeError("invalid", "Arguments and variables cannot hold a NUL character. Send such data on stdin.");
  const badName = Object.keys(env).find((name) => !/^[a-z_]\w*$/i.test(name));
  if (badName !== undefined)
    throw new NetclodeError("invalid", `"${badName}" cannot name a variable. Use letters, digits and underscores.`);
  if (timeoutMs > MAX_EXEC_TIMEOUT_MS) throw new NetclodeError("invalid", "A time-out may be at most 24 days.");
  const folder = cwd ? environment.findFolder(cwd) : environment.defaultFolder();
  if (!folder) throw new NetclodeError("not-found", `There is no folder ${environment.resolve(cwd)} to run in.`);
  try {
    return await spawnPiped(launchInProfile(argv), {
      cwd: folder,
      env: { ...environment.variables(), ...overriding(env) },
    });
  } catch (error) {
    if (hasCode(error, "E2BIG"))
      throw new NetclodeError("limit", "The arguments are too long for the system. Send large data on stdin.");
    throw new NetclodeError("failed", `Cannot start ${argv[0]}: ${messageOf(error)}`);
  }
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
    const drained = (): Promise<void> => stream.link.drained();
    await Promise.all(
      (["stdout", "stderr"] as const).map((name) =>
        sendOutput(command[name], { send: (value) => stream.send({ frame: { case: name, value } }), drained }, exited),
      ),
    );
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
  const resume = (): void => stream.link.resume();
  // A command need not read its input.
  stdin.on("error", resume).on("close", resume).on("drain", resume);
  stream.listen({
    message({ frame }) {
      if (frame.case === "stop") onStop();
      else if (frame.case === "stdinEnd") stdin.end();
      else if (frame.case === "start")
        throw new NetclodeError("invalid", "Only the first frame of an exec may be `start`.");
      else if (frame.case === "stdin" && stdin.writable && !stdin.write(frame.value)) stream.link.pause();
    },
    // After a break, the end of the input would pass a part for the whole.
    end(error) {
      if (!error) stdin.end();
    },
  });
}
