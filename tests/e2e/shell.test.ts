import { useLocalHost } from "../support/local-host.js";
import { shellSuite } from "../support/shell-suite.js";

const host = useLocalHost();

shellSuite(() => host);
