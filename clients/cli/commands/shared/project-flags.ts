// --from and --include, for `sessions create` and `shell`, and making a session with its project.
import { type Command, Option } from "commander";
import type { NodeClient, Session } from "#clients/sdk/node/index.js";
import { withTransferProgress } from "../../console/transfer-progress.js";
import { createSession, type NewSessionFlags, type SessionListener } from "./new-session.js";
import { collectValues } from "./option-parsers.js";

export interface ProjectFlags {
  from?: string;
  include?: string[];
}

export function projectOptions(): Option[] {
  return [
    new Option("--from <dir>", "copy a project in, with its history and without its ignored files"),
    new Option("--include <path>", "with --from: copy this ignored path too (repeatable)").argParser(collectValues),
  ];
}

export function checkProjectFlags({ from, include }: ProjectFlags, command: Command): void {
  if (include && from === undefined) command.error("error: --include needs --from, as in: --from . --include .env");
}

export async function createWithProject(
  client: NodeClient,
  flags: NewSessionFlags & ProjectFlags,
  signal: AbortSignal,
  onSession?: SessionListener,
): Promise<Session> {
  const { from, include, repo: repos } = flags;
  const create = (): Promise<Session> => createSession(client, flags, signal, onSession);
  if (from === undefined && !repos) return create();
  const { session } = await withTransferProgress((onCopyProgress, onWarning) =>
    client.projects.createWith(create, { from, include, repos, signal, onCopyProgress, onWarning }),
  );
  return session;
}
