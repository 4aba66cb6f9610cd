// netclode doctor: finds what is broken between this machine and a session's shell.
import type { Command } from "commander";
import { interruptible } from "../console/interruption.js";
import { examples } from "./shared/help-examples.js";

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("check each link from here to the shell, and say how to mend the first broken one")
    .argument("[session]", "the session to check; without one, a new session is made and deleted again")
    .option("--resolve <host>", "a name that the sandbox's DNS must know (default: example.com, as a warning only)")
    .addHelpText("after", examples("doctor", "doctor api --resolve git.example.com"))
    .action(async (session: string | undefined, _flags: unknown, command: Command) => {
      const { url, resolve } = command.optsWithGlobals<{ url?: string; resolve?: string }>();
      const { runChecks } = await import("../doctor/run-checks.js");
      const isHealthy = await interruptible((signal) => runChecks({ url, session, resolve, signal }));
      if (!isHealthy) process.exitCode = 1;
    });
}
