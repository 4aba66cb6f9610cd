// The options that describe a new session, for `sessions create` and `shell`, and making one from them.
import { InvalidArgumentError, Option } from "commander";
import type { Client, CreateOptions, Session } from "#clients/sdk/api.js";
import type { NodeClient } from "#clients/sdk/node/index.js";
import { messageOf } from "#lib/base/errors.js";
import { parseBytes } from "#lib/base/units.js";
import { onAbort } from "#lib/base/waiting.js";
import { note, warn } from "../../console/output.js";
import { withSessionProgress } from "../../console/progress.js";
import { blameFailedCreate, blamingDefault, defaultsFor } from "../../new-session/apply-defaults.js";
import { copyDotfiles, readDotfiles } from "../../new-session/dotfiles.js";
import { readAllowed, readSecretNames } from "../../new-session/fence-flags.js";
import { envFileOption, type VariableFlags, withEnvFiles } from "./env-files.js";
import { collectValues, collectVariables, optionParser } from "./option-parsers.js";

/** How long after Ctrl+C the answer to a request for a session is still waited for. */
const LATE_ANSWER_MS = 1_000;

export type SessionListener = (session: Session) => void;

export interface NewSessionFlags extends VariableFlags {
  name?: string;
  fork?: string;
  repo?: string[];
  secret?: string[];
  allow?: string[];
  dotfiles?: string;
  image?: string;
  noDefaults?: boolean;
  cpus?: number;
  memory?: number;
  disk?: number;
}

export function newSessionOptions(): Option[] {
  const noDefaults = new Option("--no-defaults", "leave out the defaults from `netclode config`");
  // Otherwise commander would set `defaults` to true when the flag is absent, which looks like a flag that was given.
  noDefaults.negate = false;
  return [
    new Option("--name <name>", "what to call the new session"),
    new Option("--fork <session[@snapshot]>", "start from a copy of that session's files, tools and variables"),
    new Option("--repo <url>", "clone a Git repository into the workspace (repeatable)").argParser(collectValues),
    new Option("--env <K=V>", "set a variable in every shell and command (repeatable)").argParser(collectVariables),
    envFileOption(),
    new Option("--secret <name>", "use one of your secrets, whose value stays outside (repeatable)").argParser(
      collectValues,
    ),
    new Option(
      "--allow <host>",
      "reach only such hosts: HOST[:PORT], *.DOMAIN, @npm, * or none (repeatable)",
    ).argParser(collectValues),
    new Option("--dotfiles <dir>", "copy a folder's contents into the home"),
    new Option("--image <name>", "run on one of the images from `netclode images`"),
    new Option("--cpus <cores>", "processor cores, such as 2 or 0.5").argParser(parseCores),
    new Option("--memory <size>", "memory, such as 4G").argParser(optionParser(parseBytes)),
    new Option("--disk <size>", "size of the home, such as 20G").argParser(optionParser(parseBytes)),
    noDefaults,
  ];
}

/** `onSession` hears of the session as soon as it exists, and at each change until it is ready. */
export async function createSession(
  client: NodeClient,
  given: NewSessionFlags,
  signal: AbortSignal,
  onSession?: SessionListener,
): Promise<Session> {
  // All input is checked first, so that a mistake makes no session.
  const defaults = await defaultsFor(client, given, signal);
  const readList = (name: "secret" | "allow", read: (typed: string[]) => string[]): Promise<string[] | undefined> => {
    const typed = given[name] ?? defaults[name];
    return blamingDefault(name, defaults, () => (typed === undefined ? undefined : read([typed].flat())));
  };
  const { name, fork = defaults.fork, repo: repos, dotfiles: folder = defaults.dotfiles, cpus, memory, disk } = given;
  const env = await withEnvFiles(given);
  const secrets = await readList("secret", readSecretNames);
  const allow = await readList("allow", readAllowed);
  const dotfiles = await blamingDefault("dotfiles", defaults, () =>
    folder === undefined ? undefined : readDotfiles(client, folder, signal),
  );

  const image = given.image ?? defaults.image;
  const options = { name, fork, repos, env, secrets, allow, image, cpus, memory, disk };
  const session = await startSession(client, options, signal, onSession).catch((error: unknown) => {
    throw blameFailedCreate(error, defaults);
  });

  if (dotfiles) await copyDotfiles(client, session, dotfiles, signal);
  return session;
}

async function startSession(
  client: Client,
  options: CreateOptions,
  signal: AbortSignal,
  onSession: SessionListener | undefined,
): Promise<Session> {
  signal.throwIfAborted();
  let starting: Session | undefined;
  // The session may exist before the answer that names it is here, and only with that answer can it be deleted.
  const wait = new AbortController();
  const stopWaiting = (): void => wait.abort(signal.reason);
  const stopListening = onAbort(signal, () => {
    if (starting) stopWaiting();
    else setTimeout(stopWaiting, LATE_ANSWER_MS).unref();
  });
  try {
    const session = await withSessionProgress("Starting", (show) => {
      const onProgress = (session: Session): void => {
        starting = session;
        onSession?.(session);
        if (signal.aborted) stopWaiting();
        else show(session);
      };
      return client.sessions.create({ ...options, signal: wait.signal, onProgress });
    });
    onSession?.(session);
    warnOfIgnoredSize(options, session);
    return session;
  } catch (error) {
    if (signal.aborted && starting) await deleteUnfinished(client, starting);
    throw error;
  } finally {
    stopListening();
  }
}

/** The user has interrupted the wait, and has not been told the session's id. */
async function deleteUnfinished(client: Client, session: Session): Promise<void> {
  try {
    await client.sessions.delete(session, { onlyIfNeverReady: true });
    note("Deleted the unfinished session.");
  } catch (error) {
    warn(`Session ${session.name} was not deleted. ${messageOf(error)}`);
  }
}

/** Takes Kubernetes' millicores too. */
function parseCores(text: string): number {
  const [, amount, milli] = /^(\d*\.?\d+)\s*(m?)$/.exec(text.trim()) ?? [];
  if (!Number(amount)) throw new InvalidArgumentError("Give a number of cores, such as 2 or 0.5.");
  return Number(amount) / (milli ? 1000 : 1);
}

function warnOfIgnoredSize({ cpus, memory, disk }: CreateOptions, session: Session): void {
  if (session.runtime !== "container") {
    if ((cpus || memory || disk) && session.cpus === null)
      warn("Local sessions have no limits outside a container, so --cpus, --memory and --disk do nothing here.");
    return;
  }
  if (disk) warn("A container shares its engine's disk, so --disk does nothing here.");
  const memoryBytes = typeof memory === "string" ? parseBytes(memory) : memory;
  if ((cpus ?? 0) > (session.cpus ?? 0) || (memoryBytes ?? 0) > (session.memoryBytes ?? 0))
    warn("The container engine has less than you asked for, so the session may use all that the engine has.");
}
