// Secrets and network rules on the local backend. tests/stress/gateway*.test.ts have the finer points.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { networkSuite } from "../suites/network.js";
import { gatewaySettings } from "../support/gateway-host.js";
import { useTestCa } from "../support/https-hosts.js";
import { useLocalHost } from "../support/local-host.js";

const ca = useTestCa();
const host = useLocalHost(gatewaySettings(ca));

networkSuite(() => ({
  admin: host.remote(),
  address: "127.0.0.1",
  hostName: "host.netclode.internal",
  ca,
  readStored: () =>
    readdirSync(host.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readIfThere(join(parentPath, name)))
      .join("\n"),
}));

/** A file that is being replaced may go at any moment. */
function readIfThere(path: string) {
  try {
    return readFileSync(path, "latin1");
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    return "";
  }
}
