// netclode sessions and netclode ls: create, list, describe, pause, resume and delete sessions.
import type { Command } from "commander";
import type { Session } from "#clients/sdk/api.js";
import { mayManage } from "#clients/sdk/session.js";
import { unpulledWarning } from "#clients/sdk/unpulled-warning.js";
import { NetclodeError } from "#lib/base/errors.js";
import { nameFor } from "#lib/base/session-names.js";
import { formatBytes, formatDuration } from "#lib/base/units.js";
import { abortable } from "#lib/base/waiting.js";
import { activityText, stateCell } from "../console/activity-cells.js";
import { type Cell, note, print, printError, printJson, printTable, warn } from "../console/output.js";
import { withProgress, withSessionProgress } from "../console/progress.js";
import { addList, statusCell } from "./ls.js";
import { examples } from "./shared/help-examples.js";
import { type NewSessionFlags, newSessionOptions } from "./shared/new-session.js";
import { parseDurationOption } from "./shared/option-parsers.js";
import { checkProjectFlags, createWithProject, type ProjectFlags, projectOptions } from "./shared/project-flags.js";
import { readySession } from "./shared/ready-session.js";
import { withClient } from "./shared/with-client.js";

type Flags = { json?: boolean };

export function addSessions(program: Command): void {
  addList(program.command("ls"), "ls");
  const sessions = program
    .command("sessions")
    .description("create, list, pause, resume and delete sessions")
    .addHelpText("after", examples("sessions create --name api", "sessions pause api"));

  const create = sessions.command("create").description("make a session, wait until it is ready, and print its id");
  for (const option of [...newSessionOptions(), ...projectOptions()]) create.addOption(option);
  create
    .option("--json", "print the session as JSON")
    .addHelpText(
      "after",
      examples(
        "sessions create --name fix --from .",
        "sessions create --name api --repo https://example.com/team/api.git --memory 4G",
        "sessions create --secret GITHUB_TOKEN --allow @npm --allow example.com",
      ),
    )
    .action((flags: NewSessionFlags & ProjectFlags & Flags) =>
      withClient(create, async (client, signal) => {
        checkProjectFlags(flags, create);
        const session = await createWithProject(client, flags, signal);
        if (session.statusReason) warn(session.statusReason);
        if (flags.json) printJson(session);
        else print(session.id);
      }),
    );

  addList(sessions.command("list").alias("ls"), "sessions list");

  const addForOneSession = (name: string, description: string, example = `${name} api`): Command =>
    sessions
      .command(name)
      .description(description)
      .argument("<session>", "a name, an id or a prefix of one")
      .option("--json", "print the session as JSON")
      .addHelpText("after", examples(`sessions ${example}`));

  addForOneSession("get", "describe a session").action((ref: string, flags: Flags, command: Command) =>
    withClient(command, async (client, signal) => {
      const session = await client.sessions.get(ref, { signal });
      if (flags.json) printJson(session);
      else printTable(detailRows(session));
    }),
  );
  addForOneSession("pause", "end a session's processes and keep its files").action(
    (ref: string, flags: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        const session = await withSessionProgress("Pausing", (onProgress) =>
          client.sessions.pause(ref, { signal, onProgress }),
        );
        report(session, flags, `Session ${session.name} is paused.`);
      }),
  );
  addForOneSession("resume", "start a paused session again").action((ref: string, flags: Flags, command: Command) =>
    withClient(command, async (client, signal) => {
      const session = await readySession(client, ref, signal);
      if (session.statusReason) warn(session.statusReason);
      report(session, flags, `Session ${session.name} is ready.`);
    }),
  );
  addForOneSession("keep-awake", "hold off the idle pause", "keep-awake api 8h")
    .argument("<duration>", "such as 90m or 8h; 0 lifts the hold", parseDurationOption)
    .action((ref: string, ms: number, flags: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        // Lifting the hold does not resume a paused session.
        const target = ms > 0 ? await readySession(client, ref, signal) : ref;
        const session = await client.sessions.keepAwake(target, ms, { signal });
        const outcome = ms > 0 ? `stays awake for ${formatDuration(ms)}` : "may pause when idle";
        report(session, flags, `Session ${session.name} ${outcome}.`);
      }),
    );

  sessions
    .command("delete")
    .alias("rm")
    .description("end sessions and delete their files")
    .argument("<session...>", "your own names, OWNER/NAME, or at least four characters of an id")
    .option("-y, --yes", "do not ask first")
    .addHelpText("after", examples("sessions delete api web --yes", "sessions delete ada/api"))
    .action(deleteSessions);
}

/** Finds them all first, so that a mistyped name deletes nothing. */
function deleteSessions(refs: string[], { yes }: { yes?: boolean }, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    const found = new Map<string, Session>();
    for (const ref of refs) {
      const session = await client.sessions.get(ref, { exact: true, signal });
      found.set(session.id, session);
    }
    const { user } = await client.tokens.current({ signal });
    const names = [...found.values()].map((session) => nameFor(user, session)).join(", ");
    if (!yes && process.stdin.isTTY) {
      const { confirm } = await import("../console/prompts.js");
      const checks = [...found.values()].map((session) => unpulledWarning(client, session, nameFor(user, session)));
      const warnings = await withProgress("Looking for unpulled work", () => abortable(Promise.all(checks), signal));
      for (const warning of warnings.filter(Boolean)) warn(warning);
      const question = `Delete ${names}, with all ${found.size > 1 ? "their" : "its"} files?`;
      if (!(await confirm(question, signal))) throw new NetclodeError("canceled", "Nothing was deleted.");
    }
    for (const session of found.values()) {
      try {
        const name = nameFor(user, session);
        await withProgress(`Deleting ${name}`, () => client.sessions.delete(session, { signal }));
        note(`Deleted ${name}.`);
      } catch (error) {
        signal.throwIfAborted();
        printError(error);
        process.exitCode = 1;
      }
    }
  });
}

function report(session: Session, { json }: Flags, text: string): void {
  if (json) printJson(session);
  else note(text);
}

function detailRows(session: Session): Cell[][] {
  const { cpus, memoryBytes, diskBytes, activity } = session;
  const rows: [string, Cell | null][] = [
    ["Id", session.id],
    ["Name", session.name],
    ["Owner", session.owner],
    ["Your role", mayManage(session) ? null : session.role],
    ["Status", statusCell(session)],
    ["Reason", session.statusReason],
    ["Activity", stateCell(activity)],
    ["Terminal", activity?.terminal ?? null],
    ["Message", activity && activityText(activity)],
    ["Created", session.createdAt],
    ["CPUs", cpus === null ? null : `${cpus}`],
    ["Memory", memoryBytes === null ? null : formatBytes(memoryBytes)],
    ["Disk", diskBytes === null ? null : formatBytes(diskBytes)],
    ["Image", session.image],
    ["Runtime", session.runtime],
    ["Isolated", session.isolated ? "yes" : "no"],
    ["Because", session.whyNotIsolated],
    ["Fenced", session.fenced ? "yes" : "no"],
    ["Awake until", session.keepAwakeUntil],
  ];
  return rows.filter((row): row is [string, Cell] => Boolean(row[1]));
}
