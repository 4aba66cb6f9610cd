// netclode mcp: lets a coding agent run others. The server and its libraries load only when this command runs.
import { type Command, Option } from "commander";
import type { McpFlags } from "../mcp/flags.js";
import { examples } from "./shared/help-examples.js";
import { newSessionOptions } from "./shared/new-session.js";
import { collectValues, parseCount } from "./shared/option-parsers.js";
import { checkProjectFlags, projectOptions } from "./shared/project-flags.js";

const DEFAULT_MAX_SESSIONS = 8;

export function addMcp(program: Command): void {
  const mcp = program
    .command("mcp")
    .description("serve the Model Context Protocol on stdio, so that one coding agent can run others")
    .option("--session <session>", "also reach this session, besides those that it makes (repeatable)", collectValues)
    .addOption(new Option("--all-sessions", "reach every session that you can").conflicts("session"))
    .option("--max-sessions <count>", "how many sessions of its own it may have", parseCount, DEFAULT_MAX_SESSIONS)
    .option("--allow-unisolated", "also use sessions that are not isolated, and so reach this machine's files")
    .addHelpText("after", examples("mcp", "mcp --from . --secret ANTHROPIC_API_KEY --allow @npm", "mcp --fork base"))
    .action(async (_flags: unknown, command: Command) => {
      const flags = command.optsWithGlobals<McpFlags>();
      checkProjectFlags(flags, command);
      const { serve } = await import("../mcp/serve.js");
      await serve(flags);
    });

  mcp.optionsGroup("Options for each session that it makes:");
  for (const option of [...newSessionOptions(), ...projectOptions()]) {
    // The model names each session itself.
    if (option.long !== "--name") mcp.addOption(option);
  }
}
