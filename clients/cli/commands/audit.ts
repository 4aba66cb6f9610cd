// netclode audit: shows who did what, as far back as the replicas remember.
import type { Command } from "commander";
import type { AuditEntry } from "#clients/sdk/api.js";
import { parseSince } from "#clients/sdk/since.js";
import { type Cell, note, printJson, printTable, warn } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { optionParser } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

interface Flags {
  since?: Date;
  user?: string;
  session?: string;
  json?: boolean;
}

const OUTCOME_COLOURS = { ok: undefined, refused: "red", failed: "yellow" } as const;

export function addAudit(program: Command): void {
  program
    .command("audit")
    .description("show who signed in, attached, ran, copied, shared or deleted what (for admins)")
    .option("--since <time>", "such as 2h, or 2026-03-01T09:00Z", optionParser(parseSince))
    .option("--user <user>", "only what this user did")
    .option("--session <session>", "only what was done to this session, which may have been deleted")
    .option("--json", "print an array of entries")
    .addHelpText("after", examples("audit --since 2h", "audit --session ada/api --json"))
    .action(({ json, ...filter }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        const { entries, completeSince, warnings } = await client.audit.read({ ...filter, signal });
        if (json) printJson(entries);
        else if (entries.length === 0) note("No entry fits.");
        else printTable([["TIME", "USER", "ACTION", "SESSION", "OUTCOME", "FROM", "NOTE"], ...entries.map(rowOf)]);
        for (const warning of warnings) warn(warning);
        note(
          `This goes back to ${completeSince}. Earlier entries, and those of replicas that have gone, are in the logs.`,
        );
      }),
    );
}

function rowOf({ at, user, action, sessionName, outcome, from, forwardedFor, target, reason }: AuditEntry): Cell[] {
  return [
    `${at.slice(0, 19)}Z`,
    user ?? "-",
    action,
    sessionName ?? "-",
    { text: outcome, colour: OUTCOME_COLOURS[outcome] },
    [forwardedFor, from].filter(Boolean).join(", "),
    [target, reason && `(${reason})`].filter(Boolean).join(" "),
  ];
}
