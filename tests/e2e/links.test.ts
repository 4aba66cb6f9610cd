// Opening links on the local backend, and the question that the CLI asks.
import { linksSuite } from "../support/links-suite.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

linksSuite(() => host);
