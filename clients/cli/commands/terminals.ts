// netclode terminals: lists, starts, reads, types into and closes a session's terminals, without attaching.
import type { Command } from "commander";
import type { TerminalInfo } from "#clients/sdk/api.js";
import { describeViewers } from "#clients/sdk/viewer.js";
import { NetclodeError } from "#lib/base/errors.js";
import { activityText, stateCell } from "../console/activity-cells.js";
import { type Cell, note, printJson, printTable } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { parseCount } from "./shared/option-parsers.js";
import { readySession } from "./shared/ready-session.js";
import { withClient } from "./shared/with-client.js";

const NONE_AT_ALL = "There are no terminals, or the session is paused. A resume brings its terminals back.";

interface Flags {
  terminal?: string;
  scrollback?: number;
  enter?: boolean;
  json?: boolean;
  all?: boolean;
  cwd?: string;
  onResume?: string;
}

export function addTerminals(program: Command): void {
  const terminals = program
    .command("terminals")
    .description("list, start, read, type into and close a session's terminals")
    .addHelpText("after", examples("terminals peek api"));
  const add = (name: string, description: string, example: string): Command =>
    terminals
      .command(name)
      .description(description)
      .argument("<session>", "a name, an id or a prefix of one")
      .addHelpText("after", examples(`terminals ${name} ${example}`));
  const addForOneTerminal = (name: string, description: string, example: string): Command =>
    add(name, description, example).option("-t, --terminal <name>", 'which terminal (default: "main")');

  add("list", "list the terminals whose shells are running", "api")
    .alias("ls")
    .option("-a, --all", "also list those that ran before a pause, and have not been started since")
    .option("--json", "print an array of terminals")
    .action((session: string, { all, json }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        const list = await client.terminals.list(session, { all, signal });
        if (json) printJson(list);
        else if (list.length === 0) note(all ? NONE_AT_ALL : "No shell is running. `netclode shell` starts one.");
        else printTable([["NAME", "SIZE", "VIEWERS", "ACTIVITY", "FOLDER", "NOTE"], ...list.map(rowOf)]);
      }),
    );

  addForOneTerminal(
    "start",
    "start a terminal without attaching, with a command or just a shell",
    "api -t dev -- npm run dev",
  )
    .usage("[options] <session> [-- <command...>]")
    .argument("[command...]", "a program and its arguments; a shell follows when it ends")
    .option("--cwd <dir>", "where it starts, relative to the workspace")
    .option("--on-resume <command>", 'a shell command to run in it after each pause; "" removes it')
    .action((ref: string, argv: string[], { terminal, cwd, onResume }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        const session = await readySession(client, ref, signal);
        const isNew = await client.terminals.start(session, { terminal, command: argv, cwd, onResume, signal });
        if (isNew || argv.length === 0) return;
        const problem = "That terminal is running already, so the command was not started.";
        throw new NetclodeError("already-exists", `${problem} Name another with --terminal.`);
      }),
    );

  addForOneTerminal("peek", "print the screen as plain text, without attaching", "api --scrollback 200")
    .option("--scrollback <lines>", "also print this many lines from above the screen", parseCount)
    .action((session: string, { terminal, scrollback }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        process.stdout.write(await client.terminals.peek(session, { terminal, scrollback, signal }));
      }),
    );

  addForOneTerminal("send", "type into a terminal, starting its shell if need be", "api 'npm test' --enter")
    .argument("<text>", "what to type")
    .option("--enter", "press Return afterwards")
    .action((ref: string, text: string, { terminal, enter }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        const session = await readySession(client, ref, signal);
        await client.terminals.send(session, enter ? `${text}\r` : text, { terminal, signal });
      }),
    );

  addForOneTerminal("close", "end a terminal's whole process tree", "api --terminal build").action(
    (session: string, { terminal }: Flags, command: Command) =>
      withClient(command, (client, signal) => client.terminals.close(session, { terminal, signal })),
  );
}

function rowOf({ name, cols, rows, viewers, attached, activity, cwd, title, started }: TerminalInfo): Cell[] {
  const notes = [
    started ? "" : "(not started)",
    (activity && activityText(activity)) || title,
    attached.length > 0 && `(attached: ${describeViewers(attached)})`,
  ];
  return [name, `${cols}x${rows}`, `${viewers}`, stateCell(activity), cwd ?? "", notes.filter(Boolean).join(" ")];
}
