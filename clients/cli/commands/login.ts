// netclode login and netclode logout
import type { Command } from "commander";
import { isLoopback } from "../../../proto/listen-address.js";
import type { Login } from "../../sdk/node/config-file.js";
import { normalizeToken, normalizeUrl } from "../../sdk/node/typed-login.js";
import { interruptible } from "../interruption.js";
import { examples, usage } from "../options.js";
import { note, warn } from "../output.js";
import { withProgress } from "../progress.js";

export function addLogin(program: Command): void {
  program
    .command("login")
    .description("choose the control plane for later commands")
    .argument("<url>", "its address; the token is read from a prompt or stdin", usage(normalizeUrl))
    .addHelpText("after", examples("login https://netclode.example.com"))
    .action((url: string) => interruptible((signal) => logInAtUrl(url, signal)));

  program
    .command("logout")
    .description("forget the saved login, and use the local control plane again")
    .addHelpText("after", examples("logout"))
    .action(async () => {
      await save({});
      note("Logged out. Commands now use the control plane on this machine.");
    });
}

/** Saves nothing unless the token works. */
async function logInAtUrl(url: string, signal: AbortSignal): Promise<void> {
  const [{ readSecret }, { connect }] = await Promise.all([import("../prompts.js"), import("../../sdk/node/index.js")]);
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && !isLoopback(hostname))
    warn(`${url} is not encrypted, so the network can read the token and all that you type.`);
  const token = normalizeToken((await readSecret("Token: ", signal)).trim() || (process.env.NETCLODE_TOKEN ?? ""));
  const client = connect({ url, token });
  const { user } = await withProgress(`Connecting to ${url}`, () => client.tokens.current({ signal })).finally(() =>
    client.close(),
  );
  await save({ url, token });
  note(`Logged in to ${url} as ${user}.`);
}

async function save(login: Login): Promise<void> {
  const { ConfigFile } = await import("../../sdk/node/config-file.js");
  const keptAs = await new ConfigFile(process.env).write(login);
  if (keptAs) warn(`The old configuration was damaged, and is kept as ${keptAs}.`);
  if (process.env.NETCLODE_URL) warn("NETCLODE_URL is set, and beats the saved login.");
}
