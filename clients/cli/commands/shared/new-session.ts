// The options that describe a new session, for `sessions create` and `shell`, and making one from them.
import { InvalidArgumentError, Option } from "commander";
import type { Client, Session } from "#clients/sdk/api.js";
import { messageOf } from "#lib/base/errors.js";
import { parseBytes } from "#lib/base/units.js";
import { note, warn } from "../../console/output.js";
import { withSessionProgress } from "../../console/progress.js";
import { collectValues, collectVariables, optionParser } from "./option-parsers.js";

export interface NewSessionFlags {
  name?: string;
  fork?: string;
  repo?: string[];
  env?: Record<string, string>;
  cpus?: number;
  memory?: number;
  disk?: number;
}

export function newSessionOptions(): Option[] {
  return [
    new Option("--name <name>", "what to call the new session"),
    new Option("--fork <session[@snapshot]>", "start from a copy of that session's files, tools and variables"),
    new Option("--repo <url>", "clone a Git repository into the workspace (repeatable)").argParser(collectValues),
    new Option("--env <K=V>", "set a variable in every shell and command (repeatable)").argParser(collectVariables),
    new Option("--cpus <cores>", "processor cores, such as 2 or 0.5").argParser(parseCores),
    new Option("--memory <size>", "memory, such as 4G").argParser(optionParser(parseBytes)),
    new Option("--disk <size>", "size of the home, such as 20G").argParser(optionParser(parseBytes)),
  ];
}

export async function createSession(client: Client, flags: NewSessionFlags, signal: AbortSignal): Promise<Session> {
  const { name, fork, repo: repos, env, cpus, memory, disk } = flags;
  let starting: Session | undefined;
  try {
    const session = await withSessionProgress("Starting", (show) => {
      const onProgress = (session: Session): void => {
        starting = session;
        show(session);
      };
      return client.sessions.create({ name, fork, repos, env, cpus, memory, disk, signal, onProgress });
    });
    if ((cpus || memory || disk) && session.cpus === null)
      warn("Local sessions have no limits, so --cpus, --memory and --disk do nothing here.");
    return session;
  } catch (error) {
    if (signal.aborted && starting) await deleteUnfinished(client, starting);
    throw error;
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
