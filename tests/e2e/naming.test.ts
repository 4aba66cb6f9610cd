import { namingSuite } from "../suites/naming.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

namingSuite(() => host.remote());
