// The small netclode command that each session has, with `jobs` and `notify` for that session alone.
//
// The agent's script starts it. The first three arguments are the script's own: the agent's socket, the full netclode
// if PATH has one, and the caller's NODE_OPTIONS.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { Option } from "commander";
import { NetclodeError } from "#lib/base/errors.js";
import { addJobs } from "./commands/jobs.js";
import { addNotify } from "./commands/notify.js";
import { examples } from "./commands/shared/help-examples.js";
import { type SessionAccess, withOwnSession } from "./commands/shared/own-session.js";
import { rootCommand, runProgram } from "./run-program.js";

const ONLY_THESE = "Inside a session, netclode has only `jobs` and `notify`, which work on that session.";

const [socket = "", fullProgram = "", nodeOptions = ""] = process.argv.splice(2, 3);
if (nodeOptions) process.env.NODE_OPTIONS = nodeOptions;

/** Runs the same command line with the full netclode, and takes over its exit code. */
async function handOver(): Promise<void> {
  const child = spawn(fullProgram, process.argv.slice(2), { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const)
    process.on(signal, () => child.kill(signal));
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  process.exitCode = code ?? 128 + constants.signals[signal];
}

const access: SessionAccess = {
  isOwnOnly: true,
  ownSocket: () => socket,
  async withNamed(command, session, use) {
    const isOwn = session.toLowerCase() === process.env.NETCLODE_SESSION?.toLowerCase();
    if (fullProgram) return handOver();
    if (isOwn && !command.optsWithGlobals().url) return withOwnSession(socket, ({ jobs }, signal) => use(jobs, signal));
    const usage = `netclode jobs ${command.name()} ${command.usage()}`;
    throw new NetclodeError("invalid", `"${session}" was taken for another session. ${ONLY_THESE}\nUsage: ${usage}`);
  },
};

const program = rootCommand()
  .description(ONLY_THESE)
  // It is accepted so that a command for another control plane reaches the full netclode.
  .addOption(new Option("--url <url>").hideHelp())
  .addHelpText("after", examples("notify 'The tests pass'", "jobs run --in 20m -- ./check-deploy"));
addJobs(program, access);
addNotify(program, access);
program.on("command:*", ([name]: string[]) => {
  program.error(`error: There is no "${name}" here. ${ONLY_THESE} Run the others on your own machine.`);
});
await runProgram(program);
