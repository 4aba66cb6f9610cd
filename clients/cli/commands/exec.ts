// netclode exec: runs a command in a session, without a terminal.
import type { Command } from "commander";
import { formatDuration } from "#lib/base/units.js";
import { writerTo } from "../console/byte-writer.js";
import { warn } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { collectVariables, parseDurationOption } from "./shared/option-parsers.js";
import { readySession } from "./shared/ready-session.js";
import { withClient } from "./shared/with-client.js";

interface Flags {
  cwd?: string;
  env?: Record<string, string>;
  timeout?: number;
  stdin: boolean;
}

export function addExec(program: Command): void {
  program
    .command("exec")
    .description("run a command in a session, without a terminal")
    .usage("[options] <session> -- <command...>")
    .argument("<session>", "a name, an id or a prefix of one")
    .argument("<command...>", "a program and its arguments, which no shell reads")
    .option("--cwd <dir>", "where to run it, relative to the workspace")
    .option("--env <K=V>", "set a variable (repeatable)", collectVariables)
    .option("--timeout <duration>", "end it after this long, such as 90s, and exit with 124", parseDurationOption)
    .option("-n, --no-stdin", "give it empty input, and leave this command's own unread")
    .showHelpAfterError("Put -- before the command, as in: netclode exec api -- ls -l")
    .addHelpText(
      "after",
      examples("exec api -- npm test", "exec api -- sh -c 'make && make install'", "exec api -- psql < dump.sql"),
    )
    .action((ref: string, argv: string[], { cwd, env, timeout, stdin: readsStdin }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        const session = await readySession(client, ref, signal);
        const stdin = readsStdin ? process.stdin : undefined;
        const output = { onStdout: writerTo(process.stdout), onStderr: writerTo(process.stderr) };
        const { code, timedOut } = await client
          .exec(session, argv, { cwd, env, timeout, stdin, ...output, signal })
          .finally(() => stdin?.destroy());
        if (timedOut) warn(`Gave up after ${formatDuration(timeout ?? 0)}, as --timeout asked.`);
        // The sandbox is untrusted, and only the low byte of a code reaches the caller.
        process.exitCode = code >= 0 && code <= 255 ? code : 255;
      }),
    );
}
