// netclode images: lists the images that the operator offers.
import type { Command } from "commander";
import { printable } from "#lib/base/printable.js";
import { print, printJson } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

export function addImages(program: Command): void {
  program
    .command("images")
    .description("list the images that a new session can have")
    .option("--json", "print an array of {name}")
    .addHelpText("after", examples("images", "shell --image rust"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const names = await client.sessions.images({ signal });
        if (json) printJson(names.map((name) => ({ name })));
        else print(names.map((name) => printable(name)).join("\n"));
      }),
    );
}
