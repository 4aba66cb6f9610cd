// netclode login and logout: choose the control plane that later commands use.
import { type Command, Option } from "commander";
import type { ConfigFile, Login } from "#clients/sdk/node/endpoints/config-file.js";
import { normalizeToken, normalizeUrl } from "#clients/sdk/node/endpoints/normalize-login.js";
import { isLoopback } from "#lib/urls/listen-address.js";
import { interruptible } from "../console/interruption.js";
import { note, warn } from "../console/output.js";
import { withProgress } from "../console/progress.js";
import { examples } from "./shared/help-examples.js";
import { optionParser } from "./shared/option-parsers.js";

interface Flags {
  token?: boolean;
  browser: boolean;
  context?: string;
}

export function addLogin(program: Command): void {
  program
    .command("login")
    .description("sign in to a control plane, and use it for later commands")
    .argument("[url]", "its address (default: that of the saved login)", optionParser(normalizeUrl))
    .addOption(new Option("--token", "ask for a token, even where there is single sign-on").conflicts("browser"))
    .option("--no-browser", "sign on by typing a code into a browser elsewhere")
    .option("--context <name>", "reach the cluster of this kubeconfig context through kubectl, as its admin")
    .addHelpText(
      "after",
      examples(
        "login https://netclode.example.com",
        "login netclode.example.com < token.txt",
        "login --context netclode",
      ),
    )
    .action(async (typed: string | undefined, flags: Flags, command: Command) => {
      const { context } = flags;
      const url = context ? typed : (typed ?? (await openConfig()).read().url);
      if (url && !context) return interruptible((signal) => logInAtUrl(normalizeUrl(url), flags, signal));
      if (context && !url) return interruptible((signal) => logInThroughKubectl(context, signal));
      return command.error("error: give either a URL or --context");
    });

  program
    .command("logout")
    .description("forget the saved login, and use the local control plane again")
    .addHelpText("after", examples("logout"))
    .action(async () => {
      await save({});
      const hasLocalSessions = process.platform !== "win32";
      note(hasLocalSessions ? "Logged out. Commands now use the control plane on this machine." : "Logged out.");
    });
}

async function logInAtUrl(url: string, flags: Flags, signal: AbortSignal): Promise<void> {
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && !isLoopback(hostname))
    warn(`${url} is not encrypted, so the network can read the token and all that you type.`);
  await logIn({ url, token: normalizeToken(await getToken(url, flags, signal)) }, url, signal);
}

/** A token on stdin or in NETCLODE_TOKEN goes before single sign-on. */
async function getToken(url: string, flags: Flags, signal: AbortSignal): Promise<string> {
  const [{ readHidden }, { hasSignOn, signOnFromTerminal }] = await Promise.all([
    import("../console/hidden-input.js"),
    import("../browser/sign-on.js"),
  ]);
  if (!flags.browser) return signOnFromTerminal(url, false, signal);
  const readToken = async (): Promise<string> =>
    (await readHidden("Token: ", signal)) || (process.env.NETCLODE_TOKEN ?? "");
  if (flags.token || process.env.NETCLODE_TOKEN?.trim()) return readToken();
  const piped = process.stdin.isTTY ? undefined : await readToken();
  if (piped) return piped;
  return (await hasSignOn(url, signal)) ? signOnFromTerminal(url, true, signal) : (piped ?? readToken());
}

/** NETCLODE_TOKEN serves those who may forward a port but not read the admin token. */
function logInThroughKubectl(context: string, signal: AbortSignal): Promise<void> {
  const token = process.env.NETCLODE_TOKEN?.trim() || undefined;
  return logIn({ context, token }, `the context ${context}`, signal);
}

/** Saves nothing unless the login works. */
async function logIn(login: Login, where: string, signal: AbortSignal): Promise<void> {
  const { connectClient } = await import("./shared/connect-client.js");
  const client = await connectClient(login, signal);
  const { user } = await withProgress(`Connecting to ${where}`, () => client.tokens.current({ signal })).finally(() =>
    client.close(),
  );
  await save(login);
  note(`Logged in to ${where} as ${user}.`);
}

async function save(login: Login): Promise<void> {
  const keptAs = await (await openConfig()).write(login);
  if (keptAs) warn(`The old configuration was damaged, and is kept as ${keptAs}.`);
  if (process.env.NETCLODE_URL) warn("NETCLODE_URL is set, and beats the saved login.");
}

async function openConfig(): Promise<ConfigFile> {
  const { ConfigFile } = await import("#clients/sdk/node/endpoints/config-file.js");
  return new ConfigFile(process.env);
}
