// The option --env-file, for the commands that take variables.
import { Option } from "commander";
import { warn } from "../../console/output.js";
import { collectValues } from "./option-parsers.js";

export interface VariableFlags {
  env?: Record<string, string>;
  envFile?: string[];
}

export function envFileOption(): Option {
  return new Option("--env-file <file>", "read variables in dotenv form (repeatable)").argParser(collectValues);
}

/** Those on the command line win over those in files, whatever their order. */
export async function withEnvFiles({ env = {}, envFile }: VariableFlags): Promise<Record<string, string>> {
  if (!envFile) return env;
  const { readEnvFiles } = await import("../../new-session/env-file.js");
  return { ...(await readEnvFiles(envFile, warn)), ...env };
}
