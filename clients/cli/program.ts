// The tree of commands.

import { Command } from "commander";
import { VERSION } from "#lib/base/version.js";
import { addCompletion } from "./commands/completion.js";
import { addCp } from "./commands/cp.js";
import { addDoctor } from "./commands/doctor.js";
import { addExec } from "./commands/exec.js";
import { addForward } from "./commands/forward.js";
import { addLogin } from "./commands/login.js";
import { addServer } from "./commands/server.js";
import { addSessions } from "./commands/sessions.js";
import { examples } from "./commands/shared/help-examples.js";
import { addShell } from "./commands/shell.js";
import { addSshConfig } from "./commands/ssh-config.js";
import { addTerminals } from "./commands/terminals.js";
import { addTokens } from "./commands/tokens.js";
import { addWait } from "./commands/wait.js";
import { addWeb } from "./commands/web.js";

export function createProgram(): Command {
  const program = new Command("netclode")
    .description("Remote sandboxes with a terminal that cannot be lost.")
    .version(VERSION)
    .option("--url <url>", "the control plane to use, instead of NETCLODE_URL or the saved login")
    .addHelpText("after", examples("shell", "ls", "shell brisk-otter"))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, "netclode:")) })
    .exitOverride();
  addShell(program);
  addSessions(program);
  addWait(program);
  addTerminals(program);
  addExec(program);
  addWeb(program);
  addCp(program);
  addForward(program);
  addSshConfig(program);
  addLogin(program);
  addTokens(program);
  addServer(program);
  addDoctor(program);
  addCompletion(program);
  return program;
}
