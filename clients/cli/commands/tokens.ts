// netclode tokens: creates, lists and revokes tokens, including those of signed-in browsers.
import type { Command } from "commander";
import type { Token } from "#clients/sdk/api.js";
import { note, print, printJson, printTable } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { parseDurationOption } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

export function addTokens(program: Command): void {
  const tokens = program
    .command("tokens")
    .description("list and revoke your browsers, or as an admin manage all tokens")
    .addHelpText("after", examples("tokens create ci --expires 30d"));

  tokens
    .command("create")
    .description("make a token for a user, and print it (for admins)")
    .argument("<user>", "whose token it is; a new name makes a new user")
    .option("--admin", "let it reach every session and manage tokens")
    .option("--expires <duration>", "such as 12h or 30d (default: never)", parseDurationOption)
    .option("--json", "print the token as JSON, with the secret in `secret`")
    .addHelpText("after", examples("tokens create ci --expires 30d"))
    .action((user: string, flags: { admin?: boolean; expires?: number; json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const token = await client.tokens.create(user, { admin: flags.admin, expiresIn: flags.expires, signal });
        if (flags.json) {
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
    .description("list your signed-in browsers, or as an admin every token, without secrets")
    .option("--json", "print an array of tokens")
    .addHelpText("after", examples("tokens list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const list = await client.tokens.list({ signal });
        if (json) printJson(list);
        else if (list.length === 0) note("No browser is signed in as you. `netclode web` signs one in.");
        else printTable([["ID", "USER", "ROLE", "CREATED", "EXPIRES", "NOTE"], ...list.map(listRow)]);
      }),
    );

  tokens
    .command("revoke")
    .description("revoke a token, with the browsers and links that came from it, and end their streams")
    .argument("<id>", "from `netclode tokens list`")
    .addHelpText("after", examples("tokens revoke k7m2p9x4w3ab"))
    .action((id: string, _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        // This is asked first, since the token to revoke may be the one that this command uses.
        const { serverFeatures } = await client.tokens.current({ signal });
        await client.tokens.revoke(id, { signal });
        note(
          serverFeatures.includes("browser-families")
            ? "The token is revoked. So is every browser and link that came from it."
            : "The token is revoked. If it was a browser's, this older control plane keeps those that it signed in.",
        );
      }),
    );
}

function listRow({ id, user, admin, createdAt, expiresAt, parentId, makerId }: Token): string[] {
  const minute = (time: string): string => `${time.slice(0, 16)}Z`;
  return [
    id,
    user,
    admin ? "admin" : "user",
    minute(createdAt),
    expiresAt ? minute(expiresAt) : "never",
    parentId ? `browser, from ${makerId ?? parentId}` : "",
  ];
}
