// netclode share and unshare: let colleagues and links into a session, list them, and shut them out.

import type { Command } from "commander";
import type { Client, Share } from "#clients/sdk/api.js";
import { keysWarning } from "#clients/sdk/keys-warning.js";
import { isLoopback } from "#lib/urls/listen-address.js";
import { minuteOf, note, print, printJson, printTable, warn } from "../console/output.js";
import { commandLine } from "./shared/command-line.js";
import { examples } from "./shared/help-examples.js";
import { parseDurationOption } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

interface Flags {
  readOnly?: boolean;
  link?: boolean;
  terminal?: string;
  expires?: number;
  json?: boolean;
}

export function addShare(program: Command): void {
  program
    .command("share")
    .description("let a colleague work in a session or watch it, or list who may")
    .argument("<session>", "a name, or at least four characters of an id")
    .argument("[user]", "whom to let in; without a user or --link, this lists the shares")
    .option("--read-only", "let them only watch its terminals")
    .option("--link", "print a link with which anyone can watch one terminal, with no account")
    .option("-t, --terminal <name>", 'which terminal the link shows (default: "main")')
    .option("--expires <duration>", "such as 2h or 7d (default: never, and for a link 1h)", parseDurationOption)
    .option("--json", "print the share as JSON, or an array of shares")
    .addHelpText(
      "after",
      examples("share api ada@example.com --read-only --expires 2h", "share api --link", "share api"),
    )
    .action((session: string, user: string | undefined, flags: Flags, command: Command) => {
      if (flags.link && user !== undefined) command.error("error: a link is for anyone. Give either a user or --link.");
      if (flags.terminal !== undefined && !flags.link)
        command.error("error: --terminal needs --link. A user who is let in sees every terminal.");
      if (user === undefined && !flags.link && (flags.readOnly || flags.expires !== undefined))
        command.error("error: say whom to let in, or give --link.");
      return withClient(command, (client, signal) => {
        if (flags.link) return createLink(client, session, flags, command, signal);
        return user === undefined ? list(client, session, flags, signal) : add(client, session, user, flags, signal);
      });
    });

  program
    .command("unshare")
    .description("shut a user or a link out of a session, and end their streams")
    .argument("<session>", "a name, an id or a prefix of one")
    .argument("<who>", "a user, or a link's id from `netclode share SESSION`")
    .addHelpText("after", examples("unshare api ada@example.com"))
    .action((session: string, who: string, _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        await client.shares.remove(session, who, { signal });
        note(`${who} is shut out. Whatever they have started in the session keeps running.`);
      }),
    );
}

async function add(client: Client, ref: string, user: string, flags: Flags, signal: AbortSignal): Promise<void> {
  const share = await client.shares.add(ref, user, { readOnly: flags.readOnly, expiresIn: flags.expires, signal });
  const { owner, name } = await client.sessions.get(ref, { signal });
  if (flags.json) printJson(share);
  const until = share.expiresAt ? `, until ${minuteOf(share.expiresAt)}` : "";
  note(`${share.user} may ${share.readOnly ? "watch" : "work in"} it as ${owner}/${name}${until}.`);
  if (!share.readOnly) warn(`${keysWarning(share.user ?? user, share.secrets)} --read-only prevents that.`);
  if (share.isUnknownUser) warn(`Nobody is signed in as ${share.user} now. Check the spelling.`);
}

async function createLink(
  client: Client,
  ref: string,
  flags: Flags,
  command: Command,
  signal: AbortSignal,
): Promise<void> {
  const link = await client.shares.createLink(ref, { terminal: flags.terminal, expiresIn: flags.expires, signal });
  if (flags.json) printJson(link);
  else print(link.url);
  note(
    `Anyone with the link sees the terminal ${link.terminal} and its scrollback, until ${minuteOf(link.expiresAt ?? "")}.`,
  );
  note(`End it with: ${commandLine(["unshare", ref, link.id ?? ""], command)}`);
  if (isLoopback(new URL(link.url).hostname))
    warn("The link works only on this machine. For others, the control plane needs NETCLODE_PUBLIC_URL.");
}

async function list(client: Client, ref: string, { json }: Flags, signal: AbortSignal): Promise<void> {
  const shares = await client.shares.list(ref, { signal });
  if (json) printJson(shares);
  else if (shares.length === 0) note("The session is shared with nobody.");
  else printTable([["WHO", "MAY", "EXPIRES", "NOTE"], ...shares.map(rowOf)]);
}

function rowOf({ kind, user, id, readOnly, terminal, expiresAt }: Share): string[] {
  const notes = { user: "", link: `a link to the terminal ${terminal}`, token: `the token ${id}, from an admin` };
  return [user ?? id ?? "", readOnly ? "watch" : "work", expiresAt ? minuteOf(expiresAt) : "never", notes[kind]];
}
