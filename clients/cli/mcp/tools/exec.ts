// The tool that runs a command and waits for it.
import * as z from "zod";
import { formatBytes } from "#lib/base/units.js";
import { CommandOutput } from "../bounds/command-output.js";
import { defineTool, MARKS } from "../tool.js";
import { INPUT, shellArgv } from "./fields.js";

const CUT_NOTE =
  "The middle of the output was not kept. To get all of it, send it to a file and use read_file, or use run_job.";
const BINARY_NOTE = "The output is not all UTF-8 text, so it may be garbled. For its exact bytes, pipe it to base64.";

export const EXEC_TOOL = defineTool({
  name: "exec",
  description:
    "Runs a command in a session, without a terminal, and returns its exit code and output. A time-out or a " +
    "cancellation ends it with all that it started. For a server or a long build, use run_job.",
  annotations: MARKS.runsPrograms,
  input: {
    session: INPUT.session,
    command: INPUT.command,
    cwd: INPUT.cwd,
    env: INPUT.env,
    stdin: INPUT.content.optional().describe("The command's input. Default: none."),
    timeoutSeconds: INPUT.timeoutSeconds,
    maxBytes: INPUT.maxBytes.describe("The most to return of each output. Of more, the start and the end are kept."),
  },
  output: {
    code: z.int().describe("The exit code. It is 124 after a time-out."),
    timedOut: z.boolean(),
    stdout: z.string(),
    stderr: z.string(),
    truncated: z.boolean().describe("Whether the middle of either output is left out."),
    warnings: z.array(z.string()),
  },
  async run({ session, command, cwd, env, stdin, timeoutSeconds, maxBytes }, { client, reach, signal, onProgress }) {
    const found = await reach.find(session, signal);
    const stdout = new CommandOutput(maxBytes);
    const stderr = new CommandOutput(maxBytes);
    const keepIn = (output: CommandOutput) => (data: Uint8Array) => {
      output.add(data);
      onProgress(`Running, with ${formatBytes(stdout.totalBytes + stderr.totalBytes)} of output so far`);
    };
    onProgress("Running");
    const { code, timedOut } = await client.exec(found, shellArgv(command), {
      cwd,
      env,
      stdin,
      timeout: timeoutSeconds * 1000,
      signal,
      onStdout: keepIn(stdout),
      onStderr: keepIn(stderr),
    });

    const out = stdout.read();
    const err = stderr.read();
    const truncated = out.isCut || err.isCut;
    const warnings: string[] = [];
    if (truncated) warnings.push(CUT_NOTE);
    if (out.isBinary || err.isBinary) warnings.push(BINARY_NOTE);
    return { code, timedOut, stdout: out.text, stderr: err.text, truncated, warnings };
  },
});
