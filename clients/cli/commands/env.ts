// netclode env: sets, removes and lists the variables of a session.
import type { Command } from "commander";
import { messageOf } from "#lib/base/errors.js";
import { note, print, printJson, warn } from "../console/output.js";
import { envFileOption, withEnvFiles } from "./shared/env-files.js";
import { examples } from "./shared/help-examples.js";
import { collectVariables } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

const SESSION = "a name, an id or a prefix of one";
const ONLY_LATER = "Shells and programs that are already running do not change.";

export function addEnv(program: Command): void {
  const env = program
    .command("env")
    .description("set the variables of a session's later shells and commands")
    .addHelpText("after", examples("env set api PORT=3000 API_KEY", "env unset api PORT", "env list api"));

  env
    .command("set")
    .description("add or replace variables, without resuming the session")
    .argument("<session>", SESSION)
    .argument("[variable...]", "NAME=VALUE, or a bare NAME to pass this shell's value")
    .addOption(envFileOption())
    .addHelpText("after", examples("env set api PORT=3000 API_KEY", "env set api --env-file .env"))
    .action(setVariables);

  env
    .command("unset")
    .description("remove variables, without resuming the session")
    .argument("<session>", SESSION)
    .argument("<name...>", "from `netclode env list`")
    .addHelpText("after", examples("env unset api PORT"))
    .action((ref: string, names: string[], _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        if (names.some((name) => name.includes("="))) command.error("error: Give only names, without = and a value.");
        const { missing } = await client.env.unset(ref, names, { signal });
        if (missing.length > 0) warn(`Session ${ref} has no variable ${missing.join(", ")}.`);
        const removed = names.filter((name) => !missing.includes(name));
        if (removed.length > 0) note(`Removed ${removed.join(", ")}. ${ONLY_LATER}`);
      }),
    );

  env
    .command("list")
    .alias("ls")
    .description("print the names of a session's variables, and never their values")
    .argument("<session>", SESSION)
    .option("--json", "print an array of names")
    .addHelpText("after", examples("env list api"))
    .action((ref: string, { json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const names = await client.env.list(ref, { signal });
        if (json) printJson(names);
        else if (names.length === 0) note(`Session ${ref} has no variables. \`netclode env set\` adds one.`);
        else print(names.join("\n"));
      }),
    );
}

function setVariables(ref: string, words: string[], flags: { envFile?: string[] }, command: Command): Promise<void> {
  if (words.length === 0 && !flags.envFile) command.error("error: Give a session, and then NAME=VALUE or --env-file.");
  // These are not parsed by commander, whose error would repeat the value.
  let env: Record<string, string> = {};
  for (const [index, word] of words.entries()) {
    try {
      env = collectVariables(word, env);
    } catch (error) {
      command.error(`error: Variable ${index + 1} is invalid. ${messageOf(error)}`);
    }
  }
  return withClient(command, async (client, signal) => {
    const variables = await withEnvFiles({ ...flags, env });
    await client.env.set(ref, variables, { signal });
    const names = Object.keys(variables);
    if (names.length > 0) note(`Set ${names.join(", ")}. ${ONLY_LATER}`);
  });
}
