// netclode tokens: creates, lists and revokes tokens, including those of signed-in browsers.
import { type Command, Option } from "commander";
import type { Token } from "#clients/sdk/api.js";
import { minuteOf, note, print, printJson, printTable } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { parseDurationOption } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

interface CreateFlags {
  admin?: boolean;
  session?: string;
  readOnly?: boolean;
  expires?: number;
  json?: boolean;
}

export function addTokens(program: Command): void {
  const tokens = program
    .command("tokens")
    .description("make, list and revoke tokens for programs, browsers and users")
    .addHelpText("after", examples("tokens create ci --expires 30d"));

  tokens
    .command("create")
    .description("make a token, and print it")
    .argument("<user>", "yourself; an admin may name anyone, and a new name makes a new user")
    .option("--admin", "let it reach every session and manage tokens")
    .addOption(new Option("--session <session>", "let it work in this session alone").conflicts("admin"))
    .addOption(new Option("--read-only", "let it only watch terminals").conflicts("admin"))
    .option(
      "--expires <duration>",
      "such as 12h or 30d (default: never, or with the token that makes it)",
      parseDurationOption,
    )
    .option("--json", "print the token as JSON, with the secret in `secret`")
    .addHelpText("after", examples("tokens create ci --expires 30d", "tokens create ada --session api --read-only"))
    .action((user: string, { expires, json, ...scope }: CreateFlags, command: Command) =>
      withClient(command, async (client, signal) => {
        const token = await client.tokens.create(user, { ...scope, expiresIn: expires, signal });
        if (token.parentId)
          note(
            `It is revoked with the token that made it${token.expiresAt ? `, and expires at ${minuteOf(token.expiresAt)}` : ""}.`,
          );
        if (json) {
          printJson(token);
          return;
        }
        print(token.secret);
        if (process.stdout.isTTY)
          note(`This is the only time that it is shown. \`netclode tokens revoke ${token.id}\` ends it.`);
      }),
    );

  tokens
    .command("list")
    .alias("ls")
    .description("list your own tokens and browsers, or as an admin all, without secrets")
    .option("--json", "print an array of tokens")
    .addHelpText("after", examples("tokens list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const list = await client.tokens.list({ signal });
        if (json) printJson(list);
        else if (list.length === 0)
          note("You have made no token, and no browser is signed in as you. `netclode web` signs one in.");
        else printTable([["ID", "USER", "ROLE", "CREATED", "EXPIRES", "NOTE"], ...list.map(listRow)]);
      }),
    );

  tokens
    .command("revoke")
    .description("revoke a token, with all that came from it, and end their streams")
    .argument("<id>", "from `netclode tokens list`")
    .addHelpText("after", examples("tokens revoke k7m2p9x4w3ab"))
    .action((id: string, _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        // This is asked first, since the token to revoke may be the one that this command uses.
        const { serverFeatures } = await client.tokens.current({ signal });
        await client.tokens.revoke(id, { signal });
        note(
          serverFeatures.includes("browser-families")
            ? "The token is revoked. So is every token, browser and link that came from it."
            : "The token is revoked. If it was a browser's, this older control plane keeps those that it signed in.",
        );
      }),
    );
}

function listRow(token: Token): string[] {
  const { id, user, admin, createdAt, expiresAt } = token;
  return [
    id,
    user,
    admin ? "admin" : "user",
    minuteOf(createdAt),
    expiresAt ? minuteOf(expiresAt) : "never",
    noteOn(token),
  ];
}

function noteOn({ kind, parentId, makerId, session, readOnly }: Token): string {
  const notes = [
    kind !== "issued" && kind,
    parentId && `from ${makerId ?? parentId}`,
    session && `session ${session}`,
    readOnly && "read-only",
  ];
  return notes.filter(Boolean).join(", ");
}
