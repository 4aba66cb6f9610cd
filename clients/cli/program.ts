// The tree of commands, in the groups and the order in which --help shows them.

import type { Command } from "commander";
import { addAudit } from "./commands/audit.js";
import { addCompletion } from "./commands/completion.js";
import { addConfig } from "./commands/config.js";
import { addCp } from "./commands/cp.js";
import { addDiff } from "./commands/diff.js";
import { addDoctor } from "./commands/doctor.js";
import { addEnv } from "./commands/env.js";
import { addExec } from "./commands/exec.js";
import { addForward } from "./commands/forward.js";
import { addImages } from "./commands/images.js";
import { addJobs } from "./commands/jobs.js";
import { addLogin } from "./commands/login.js";
import { addMcp } from "./commands/mcp.js";
import { addNetwork } from "./commands/network.js";
import { addNotifications } from "./commands/notifications.js";
import { addNotify } from "./commands/notify.js";
import { addPaste } from "./commands/paste.js";
import { addPorts } from "./commands/ports.js";
import { addPreview } from "./commands/preview.js";
import { addPull } from "./commands/pull.js";
import { addRevert } from "./commands/revert.js";
import { addSecrets } from "./commands/secrets.js";
import { addServer } from "./commands/server.js";
import { addSessions } from "./commands/sessions.js";
import { addShare } from "./commands/share.js";
import { FULL_ACCESS } from "./commands/shared/full-access.js";
import { examples } from "./commands/shared/help-examples.js";
import { addShell } from "./commands/shell.js";
import { addSnapshots } from "./commands/snapshots.js";
import { addSshConfig } from "./commands/ssh-config.js";
import { addTerminals } from "./commands/terminals.js";
import { addTokens } from "./commands/tokens.js";
import { addWait } from "./commands/wait.js";
import { addWeb } from "./commands/web.js";
import { rootCommand } from "./run-program.js";

export function createProgram(): Command {
  const program = rootCommand()
    .description("Remote sandboxes with a terminal that cannot be lost.")
    .option("--url <url>", "the control plane to use, instead of NETCLODE_URL or the saved login")
    .addHelpText("after", examples("shell", "ls", "shell brisk-otter"));

  program.commandsGroup("Work in a session:");
  addShell(program);
  addSessions(program);
  addTerminals(program);
  addExec(program);
  addJobs(program, FULL_ACCESS);
  addEnv(program);
  addImages(program);
  addWeb(program);
  addMcp(program);

  program.commandsGroup("Review, fetch and undo a coding agent's work:");
  addDiff(program);
  addPull(program);
  addRevert(program);
  addSnapshots(program);

  program.commandsGroup("Know which session needs you:");
  addWait(program);
  addNotifications(program);
  addNotify(program, FULL_ACCESS);

  program.commandsGroup("Guard keys and the network:");
  addSecrets(program);
  addNetwork(program);

  program.commandsGroup("Reach files and ports:");
  addCp(program);
  addPaste(program);
  addPorts(program);
  addPreview(program);
  addForward(program);
  addSshConfig(program);

  program.commandsGroup("Work in a team:");
  addLogin(program);
  addShare(program);
  addTokens(program);
  addAudit(program);

  program.commandsGroup("Set up and get help:");
  addConfig(program);
  addServer(program);
  addDoctor(program);
  addCompletion(program);
  program.helpCommand(true);
  return program;
}
