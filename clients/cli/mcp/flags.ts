// What the person who starts the MCP server has decided. No tool can change any of it.
import { findProjectSource } from "#clients/sdk/node/projects/project-source.js";
import { withEnvFiles } from "../commands/shared/env-files.js";
import type { NewSessionFlags } from "../commands/shared/new-session.js";
import type { ProjectFlags } from "../commands/shared/project-flags.js";
import { readAllowed, readSecretNames } from "../new-session/fence-flags.js";

/** The flags that it shares with `sessions create` go to each session that it makes. */
export interface McpFlags extends NewSessionFlags, ProjectFlags {
  url?: string;
  session?: string[];
  allSessions?: boolean;
  maxSessions: number;
  allowUnisolated?: boolean;
}

/**
 * Checks what needs no control plane, so that a mistake stops the server, and is not left for the model to find. The
 * files of variables are read now, and only once, since one may be a pipe.
 */
export async function checkFlags(flags: McpFlags, signal: AbortSignal): Promise<McpFlags> {
  const { envFile, ...others } = flags;
  if (flags.allow) readAllowed(flags.allow);
  if (flags.secret) readSecretNames(flags.secret);
  if (flags.from !== undefined) await findProjectSource(flags.from, flags.include ?? [], signal);
  return { ...others, env: await withEnvFiles(flags) };
}
