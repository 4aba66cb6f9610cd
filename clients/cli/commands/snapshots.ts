// netclode snapshots: takes, lists, compares, restores and deletes the snapshots of a session's home.
import { type Command, Option } from "commander";
import type { Client, RestoreResult, Session, Snapshot, SnapshotScope } from "#clients/sdk/api.js";
import { NetclodeError } from "#lib/base/errors.js";
import { nameFor } from "#lib/base/session-names.js";
import { shellWord } from "#lib/base/shell-word.js";
import { note, print, printJson, printTable, warn } from "../console/output.js";
import { withProgress } from "../console/progress.js";
import { ageText, printChanges, snapshotTable } from "../console/snapshot-text.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

const ANY_NAME = "a name, an id or a prefix of one";
const EXACT_NAME = "your own name, OWNER/NAME, or at least four characters of an id";

interface Flags extends SnapshotScope {
  json?: boolean;
  yes?: boolean;
  force?: boolean;
}

export function addSnapshots(program: Command): void {
  const snapshots = program
    .command("snapshots")
    .description("keep earlier states of a session's files, and go back to them")
    .addHelpText("after", examples("snapshots create api tests-pass", "snapshots restore api tests-pass"));
  const add = (name: string, description: string, sessionHelp: string, ...lines: string[]): Command =>
    snapshots
      .command(name)
      .description(description)
      .argument("<session>", sessionHelp)
      .addHelpText("after", examples(...lines.map((line) => `snapshots ${name} ${line}`)));
  const pathOption = (): Option =>
    new Option("--path <path>", "only this file or folder of the workspace").conflicts("home");

  add("create", "record the whole home, and print the snapshot's name", ANY_NAME, "api", "api tests-pass")
    .argument("[name]", "what to call it")
    .option("--json", "print the snapshot as JSON")
    .action(create);

  add("list", "list the snapshots, oldest first", ANY_NAME, "api")
    .alias("ls")
    .option("--json", "print an array of {name, createdAt, automatic}")
    .action(list);

  add("diff", "list the paths added, changed and removed since a snapshot", ANY_NAME, "api tests-pass")
    .argument("<snapshot>", "the snapshot's name")
    .addOption(pathOption())
    .option("--home", "all of the home, and not just the workspace")
    .option("--json", "print an array of {path, change}")
    .action(diff);

  add("restore", "put the workspace back as a snapshot has it", EXACT_NAME, "api tests-pass", "api v1 --path src")
    .argument("<snapshot>", "the snapshot's name")
    .addOption(pathOption())
    .option("--home", "all of the home; this ends the session's terminals and other programs")
    .option("--force", "go on even if the snapshot that would undo this cannot be taken")
    .option("-y, --yes", "do not ask first")
    .option("--json", "print {undo}, the snapshot that undoes this")
    .action(restore);

  add("delete", "delete snapshots, and free the space that only they used", EXACT_NAME, "api tests-pass")
    .alias("rm")
    .argument("<snapshot...>", "the snapshots' names")
    .option("-y, --yes", "do not ask first")
    .action(deleteSnapshots);
}

function create(ref: string, name: string | undefined, { json }: Flags, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    const snapshot = await withReports("Taking a snapshot", (reports) =>
      client.snapshots.create(ref, { name, signal, ...reports }),
    );
    if (json) printJson(snapshot);
    else print(snapshot.name);
  });
}

function list(ref: string, { json }: Flags, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    const snapshots = await client.snapshots.list(ref, { signal, onWarning: warn });
    if (json) printJson(snapshots);
    else if (snapshots.length > 0) printTable(snapshotTable(snapshots));
    else note(`There are no snapshots. \`netclode snapshots create ${shellWord(ref)}\` takes one.`);
  });
}

function diff(ref: string, snapshot: string, { path, home, json = false }: Flags, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    // The spinner must have gone before the first line is printed.
    const { first, rest } = await withProgress("Comparing", async (onProgress) => {
      const changes = client.snapshots.diff(ref, snapshot, { path, home, signal, onProgress });
      return { first: await changes.next(), rest: changes };
    });
    if (!first.done) await printChanges(first.value, rest, { json, signal });
    else if (json) printJson([]);
    else note(`Nothing in ${scopeText({ path, home })} has changed since ${snapshot}.`);
  });
}

function restore(ref: string, snapshot: string, flags: Flags, command: Command): Promise<void> {
  const { path, home, force, yes, json } = flags;
  const { url } = command.optsWithGlobals<{ url?: string }>();
  const urlOption = url ? ` --url ${shellWord(url)}` : "";
  return withClient(command, async (client, signal) => {
    const { session, name } = await findSession(client, ref, signal);
    const subject = `${scopeText(flags)} of ${name}`;
    if (!yes && process.stdin.isTTY) {
      const found = findSnapshot(await client.snapshots.list(session, { signal }), snapshot, name);
      if (home && session.status !== "paused") note("This ends the session's terminals, and every program in it.");
      if (force) note("If no snapshot can be taken first, this cannot be undone.");
      await ask(`Put ${subject} back to ${found.name}, from ${ageText(found)}?`, "Nothing was restored.", signal);
    }

    let undoCommand: string | undefined;
    const onUndo = (_undo: Snapshot, text: string): void => {
      undoCommand = text + urlOption;
    };
    let result: RestoreResult;
    try {
      result = await withReports("Restoring", (reports) =>
        client.snapshots.restore(session, snapshot, { path, home, force, signal, onUndo, ...reports }),
      );
    } catch (error) {
      if (signal.aborted && undoCommand) warn(`The restore may still go on. To undo it: ${undoCommand}`);
      else if (signal.aborted && force) warn("If the restore had begun, it goes on, and cannot be undone.");
      if (!undoCommand || !(error instanceof NetclodeError)) throw error;
      // The SDK's message ends with the command that undoes the restore, but the SDK does not know of --url.
      throw new NetclodeError(error.reason, error.message + urlOption);
    }
    if (json) printJson(result);
    note(`Restored ${subject} to ${snapshot}.`);
    if (undoCommand) note(`Undo it with: ${undoCommand}`);
  });
}

function deleteSnapshots(ref: string, typed: string[], { yes }: Flags, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    const { session, name } = await findSession(client, ref, signal);
    const shouldAsk = !yes && process.stdin.isTTY;
    let names = typed;
    if (shouldAsk || typed.length > 1) {
      // All are found first, so that a mistyped name deletes nothing.
      const known = await client.snapshots.list(session, { signal });
      names = [...new Set(typed.map((wanted) => findSnapshot(known, wanted, name).name))];
    }
    if (shouldAsk) {
      const question = `Delete the snapshot${names.length > 1 ? "s" : ""} ${names.join(", ")} of ${name}?`;
      await ask(question, "Nothing was deleted.", signal);
    }
    for (const snapshot of names) {
      await withProgress(`Deleting ${snapshot}`, () => client.snapshots.delete(session, snapshot, { signal }));
      note(`Deleted ${snapshot}.`);
    }
  });
}

/** Shows progress while `run` works, and its warnings afterwards, when the spinner has left the line. */
async function withReports<Result>(
  first: string,
  run: (reports: { onProgress(text: string): void; onWarning(text: string): void }) => Promise<Result>,
): Promise<Result> {
  const warnings: string[] = [];
  try {
    return await withProgress(first, (onProgress) => run({ onProgress, onWarning: (text) => warnings.push(text) }));
  } finally {
    for (const text of warnings) warn(text);
  }
}

/** Applies the rule for commands that destroy data. `name` is what the caller should call the session. */
async function findSession(
  client: Client,
  ref: string,
  signal: AbortSignal,
): Promise<{ session: Session; name: string }> {
  const [session, { user }] = await Promise.all([
    client.sessions.get(ref, { exact: true, signal }),
    client.tokens.current({ signal }),
  ]);
  return { session, name: nameFor(user, session) };
}

function findSnapshot(known: Snapshot[], wanted: string, session: string): Snapshot {
  const found = known.find(({ name }) => name.toLowerCase() === wanted.trim().toLowerCase());
  if (found) return found;
  const advice = `See \`netclode snapshots list ${shellWord(session)}\`.`;
  throw new NetclodeError("not-found", `There is no snapshot "${wanted}". ${advice}`);
}

async function ask(question: string, ifRefused: string, signal: AbortSignal): Promise<void> {
  const { confirm } = await import("../console/prompts.js");
  if (!(await confirm(question, signal))) throw new NetclodeError("canceled", ifRefused);
}

function scopeText({ path, home }: SnapshotScope): string {
  if (home) return "the whole home";
  return path === undefined ? "the workspace" : `${JSON.stringify(path)} in the workspace`;
}
