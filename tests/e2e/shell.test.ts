import { predictionSuite } from "../suites/prediction.js";
import { shellSuite } from "../suites/shell.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

shellSuite(() => host);
predictionSuite(() => host);
