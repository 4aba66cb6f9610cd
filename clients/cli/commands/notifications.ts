// netclode notifications: adds, lists, tests and removes the places where you are told that a session needs you.
import type { Command } from "commander";
import type { NotificationTarget, NotificationTest, WebhookFormat } from "#clients/sdk/api.js";
import { parseWebhookFormat } from "#lib/activity/notification.js";
import { NetclodeError } from "#lib/base/errors.js";
import { type Cell, note, print, printJson, printTable } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { optionParser } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

const NO_TARGETS = "You have no webhook or subscribed browser. `netclode notifications add URL` adds a webhook.";
const ADD_EXAMPLE = "notifications add https://ntfy.sh/TOPIC --format ntfy";

export function addNotifications(program: Command): void {
  const notifications = program
    .command("notifications")
    .description("be told when a session needs you and nobody is looking")
    .addHelpText("after", examples(ADD_EXAMPLE, "notifications test"));

  notifications
    .command("add")
    .description("post to a URL when one of your sessions is blocked, done or in error, and print the webhook's id")
    .argument("<url>", "an http or https URL")
    .option("--format <format>", "json, ntfy or slack (default: json)", optionParser(parseWebhookFormat))
    .option("--json", "print the webhook as JSON")
    .addHelpText("after", examples(ADD_EXAMPLE))
    .action((url: string, { format, json }: { format?: WebhookFormat; json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const target = await client.notifications.add(url, { format, signal });
        if (json) {
          printJson(target);
          return;
        }
        print(target.id);
        if (process.stdout.isTTY) note(`\`netclode notifications test ${target.id}\` sends it a test.`);
      }),
    );

  notifications
    .command("list")
    .alias("ls")
    .description("list your webhooks and subscribed browsers, without the secret parts of their URLs")
    .option("--json", "print an array of targets")
    .addHelpText("after", examples("notifications list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const targets = await client.notifications.list({ signal });
        if (json) printJson(targets);
        else if (targets.length === 0) note(NO_TARGETS);
        else printTable([["ID", "FORMAT", "URL", "LAST FAILURE"], ...targets.map(listRow)]);
      }),
    );

  notifications
    .command("test")
    .description("send a test now, and fail unless every target takes it")
    .argument("[id]", "from `netclode notifications list` (default: all)")
    .option("--json", "print an array of targets, each with `delivered`")
    .addHelpText("after", examples("notifications test"))
    .action((id: string | undefined, { json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const tests = await client.notifications.test({ id, signal });
        if (json) printJson(tests);
        else if (tests.length > 0) printTable([["ID", "FORMAT", "URL", "RESULT"], ...tests.map(testRow)]);

        if (tests.length === 0) throw new NetclodeError("not-found", NO_TARGETS);
        const failed = tests.filter(({ delivered }) => !delivered).map((test) => test.id);
        if (failed.length > 0) throw new NetclodeError("failed", `The test was not delivered to ${failed.join(", ")}.`);
      }),
    );

  notifications
    .command("remove")
    .alias("rm")
    .description("remove a webhook or a browser's subscription")
    .argument("<id>", "from `netclode notifications list`")
    .option("--json", "print the id as JSON")
    .addHelpText("after", examples("notifications remove k7m2p9x4w3ab"))
    .action((id: string, { json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        await client.notifications.remove(id, { signal });
        if (json) printJson({ id: id.trim().toLowerCase() });
        else note("Nothing more is sent there.");
      }),
    );
}

function listRow({ id, format, url, lastFailure }: NotificationTarget): Cell[] {
  const text = lastFailure ? `${lastFailure.at.slice(0, 16)}Z ${lastFailure.message}` : "";
  return [id, format, url, text && { text, colour: "red" }];
}

function testRow({ id, format, url, lastFailure }: NotificationTest): Cell[] {
  const result: Cell = lastFailure
    ? { text: lastFailure.message, colour: "red" }
    : { text: "delivered", colour: "green" };
  return [id, format, url, result];
}
