// netclode tokens
import type { Command } from "commander";
import type { Token } from "../../sdk/api.js";
import { durationMs, examples } from "../options.js";
import { note, print, printJson, printTable } from "../output.js";
import { withClient } from "../with-client.js";

export function addTokens(program: Command): void {
  const tokens = program
    .command("tokens")
    .description("create, list and revoke tokens (for admins)")
    .addHelpText("after", examples("tokens create ci --expires 30d"));

  tokens
    .command("create")
    .description("make a token for a user, and print it")
    .argument("<user>", "whose token it is; a new name makes a new user")
    .option("--admin", "let it reach every session and manage tokens")
    .option("--expires <duration>", "such as 12h or 30d (default: never)", durationMs)
    .option("--json", "print the token as JSON, with the secret in `secret`")
    .addHelpText("after", examples("tokens create ci --expires 30d"))
    .action((user: string, flags: { admin?: boolean; expires?: number; json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const token = await client.tokens.create(user, { admin: flags.admin, expiresIn: flags.expires, signal });
        if (flags.json) return printJson(token);
        print(token.secret);
        if (process.stdout.isTTY)
          note(`This is the only time that it is shown. \`netclode tokens revoke ${token.id}\` ends it.`);
      }),
    );

  tokens
    .command("list")
    .alias("ls")
    .description("list tokens, without their secrets")
    .option("--json", "print an array of tokens")
    .addHelpText("after", examples("tokens list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const list = await client.tokens.list({ signal });
        if (json) printJson(list);
        else printTable([["ID", "USER", "ROLE", "CREATED", "EXPIRES", "NOTE"], ...list.map(summary)]);
      }),
    );

  tokens
    .command("revoke")
    .description("revoke a token and the browsers signed in with it, and end their streams")
    .argument("<id>", "from `netclode tokens list`")
    .addHelpText("after", examples("tokens revoke k7m2p9x4w3ab"))
    .action((id: string, _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        await client.tokens.revoke(id, { signal });
        note("The token is revoked.");
      }),
    );
}

function summary({ id, user, admin, createdAt, expiresAt, parentId }: Token): string[] {
  const minute = (time: string): string => `${time.slice(0, 16)}Z`;
  return [
    id,
    user,
    admin ? "admin" : "user",
    minute(createdAt),
    expiresAt ? minute(expiresAt) : "never",
    parentId ? `browser, from ${parentId}` : "",
  ];
}
