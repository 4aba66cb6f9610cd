// netclode pull: brings a session's work to a branch of the local repository, and merges it if asked to.
import type { Command } from "commander";
import type { PullResult } from "#clients/sdk/node/index.js";
import { note, print, printJson, warn } from "../console/output.js";
import { counted } from "../console/patch-text.js";
import { withTransferProgress } from "../console/transfer-progress.js";
import { examples } from "./shared/help-examples.js";
import { readySession } from "./shared/ready-session.js";
import { withClient } from "./shared/with-client.js";

interface Flags {
  apply?: boolean;
  again?: boolean;
  branch?: string;
  project?: string;
  json?: boolean;
}

export function addPull(program: Command): void {
  program
    .command("pull")
    .description("bring a session's work to the branch netclode/NAME of this repository")
    .argument("<session>", "a name, an id or a prefix of one")
    .option("--apply", "also merge the session's changes into the working tree")
    .option("--again", "with --apply: merge changes that were applied before too")
    .option("--branch <name>", "use this branch instead")
    .option("--project <name>", "which folder of the workspace, if that cannot be told")
    .option("--json", "print the result as JSON")
    .addHelpText("after", examples("pull fix", "pull fix --apply"))
    .action((ref: string, { json, ...flags }: Flags, command: Command) => {
      if (flags.again && !flags.apply) command.error("error: --again needs --apply.");
      return withClient(command, async (client, signal) => {
        const session = await readySession(client, ref, signal);
        const result = await withTransferProgress((onPullProgress, onWarning) =>
          client.projects.pull(session, { ...flags, signal, onPullProgress, onWarning }),
        );
        if (json) printJson(result);
        else report(result, session.name, flags);
        if (result.conflicts.length > 0) process.exitCode = 1;
      });
    });
}

function report({ branch, updated, appliedFiles, conflicts }: PullResult, session: string, flags: Flags): void {
  if (branch) note(updated ? `Pulled the work of ${session} to ${branch}.` : `Session ${session} has nothing new.`);
  if (flags.apply && appliedFiles > 0) note(`Merged its changes into ${counted(appliedFiles, "file")}.`);
  else if (flags.apply) note("There was nothing new to apply.");
  else if (branch && !process.stdout.isTTY) print(branch);
  for (const path of conflicts) warn(`Conflict in ${path}`);
  if (conflicts.length > 0) note(`Resolve each conflict${branch ? ", and then `git add` its file" : ""}.`);
}
