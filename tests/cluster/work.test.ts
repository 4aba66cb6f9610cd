// Working from the laptop, through `login --context`.

import { cpSuite } from "../support/cp-suite.js";
import { execSuite } from "../support/exec-suite.js";
import { forwardSuite } from "../support/forward-suite.js";
import { linksSuite } from "../support/links-suite.js";
import { sshSuite } from "../support/ssh-suite.js";
import { useInstallation } from "./support/installation.js";

const netclode = useInstallation();

execSuite(() => netclode.operator);
cpSuite(() => netclode.operator);
linksSuite(() => netclode.operator);
forwardSuite(() => netclode.operator);
sshSuite(() => netclode.operator);
