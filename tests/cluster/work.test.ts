// Working from the laptop, through `login --context`.
import { execSuite } from "../support/exec-suite.js";
import { useInstallation } from "./support/installation.js";

const netclode = useInstallation();

execSuite(() => netclode.operator);
