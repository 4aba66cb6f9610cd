// netclode web: prints a sign-in link for the web client, and opens it.
import type { Command } from "commander";
import type { WebFlags } from "../browser/sign-in.js";
import { interruptible } from "../console/interruption.js";
import { examples } from "./shared/help-examples.js";

export function addWeb(program: Command): void {
  program
    .command("web")
    .description("print a link that signs a browser in, and open it")
    .argument("[session]", "the session to show first")
    .option("--no-open", "only print the link")
    .option("--qr", "draw the link as a QR code for a phone, instead of opening it")
    .addHelpText("after", examples("web", "web brisk-otter --qr"))
    .action((session: string | undefined, _flags: unknown, command: Command) =>
      interruptible(async (signal) => {
        const { signInBrowser } = await import("../browser/sign-in.js");
        await signInBrowser(session, command.optsWithGlobals<WebFlags>(), signal);
      }),
    );
}
