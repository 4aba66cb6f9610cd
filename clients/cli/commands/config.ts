// netclode config: sets, removes and lists the defaults for new sessions.
import { Argument, type Command } from "commander";
import { note, printJson, printTable } from "../console/output.js";
import { DEFAULT_KEYS, DEFAULT_NAMES, type DefaultName } from "../new-session/default-keys.js";
import type { DefaultsFile } from "../new-session/defaults-file.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

export function addConfig(program: Command): void {
  const keyArgument = (): Argument => new Argument("<key>", "which default").choices(DEFAULT_NAMES);
  const config = program
    .command("config")
    .description("set the defaults for new sessions, which --no-defaults leaves out")
    .addHelpText("after", examples("config set dotfiles ~/dotfiles", "config set fork base", "config list"));

  config
    .command("set")
    .description("use a value whenever the flag of that name is not given")
    .addArgument(keyArgument())
    .argument("<value>", DEFAULT_NAMES.map((name) => `for ${name}, ${DEFAULT_KEYS[name].description}`).join("; "))
    .addHelpText(
      "after",
      examples("config set dotfiles ~/dotfiles", "config set fork base", "config set allow @npm,@github"),
    )
    .action((key: DefaultName, typed: string, _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        if (typed === "") command.error(`error: The value is empty. To remove it, use: netclode config unset ${key}`);
        const value = await DEFAULT_KEYS[key].check(typed, client, signal);
        await (await openFile()).change({ [key]: value });
        note(`New sessions get --${key} ${value}.`);
      }),
    );

  config
    .command("unset")
    .description("remove a default")
    .addArgument(keyArgument())
    .addHelpText("after", examples("config unset fork"))
    .action(async (key: DefaultName) => {
      await (await openFile()).change({ [key]: undefined });
      note(`New sessions have no default for --${key}.`);
    });

  config
    .command("list")
    .alias("ls")
    .description("list the defaults that are set")
    .option("--json", "print an array of {key, value}")
    .addHelpText("after", examples("config list"))
    .action(async ({ json }: { json?: boolean }) => {
      const entries = Object.entries((await openFile()).read());
      if (json) printJson(entries.map(([key, value]) => ({ key, value })));
      else if (entries.length === 0) note("There are no defaults. `netclode config set KEY VALUE` sets one.");
      else printTable([["KEY", "VALUE"], ...entries]);
    });
}

/** Loaded on demand, so that other commands start without its schema library. */
async function openFile(): Promise<DefaultsFile> {
  const { DefaultsFile } = await import("../new-session/defaults-file.js");
  return new DefaultsFile(process.env);
}
