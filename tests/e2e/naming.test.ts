import { useLocalHost } from "../support/local-host.js";
import { namingSuite } from "../support/naming-suite.js";

const host = useLocalHost();

namingSuite(() => host.remote());
