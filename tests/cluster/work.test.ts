// Working from the laptop. Forwards and ssh, which carry the most, go through the tunnel of `login --context`.

import { changesSuite } from "../suites/changes.js";
import { cpSuite } from "../suites/cp.js";
import { execSuite } from "../suites/exec.js";
import { forwardSuite } from "../suites/forward.js";
import { mcpSuite } from "../suites/mcp.js";
import { openUrlSuite } from "../suites/open-url.js";
import { picturesSuite } from "../suites/pictures.js";
import { projectsSuite } from "../suites/projects.js";
import { sshSuite } from "../suites/ssh.js";
import { workspaceSuite } from "../suites/workspace.js";
import { useInstallation } from "./support/installation.js";

const netclode = useInstallation();

execSuite(
  () => netclode.remote,
  () => netclode,
);
cpSuite(() => netclode.remote);
workspaceSuite(() => netclode.remote);
picturesSuite(() => netclode.remote);
projectsSuite(() => netclode.remote);
changesSuite(() => netclode.remote);
openUrlSuite(() => netclode.remote);
mcpSuite(() => netclode.remote);
forwardSuite(() => netclode.operator);
sshSuite(() => netclode.operator);
