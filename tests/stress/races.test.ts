import { test } from "vitest";
import { signalProcess } from "#lib/host/process-identity.js";
import { raceCalls } from "../suites/race.js";
import { ownLocalHost } from "../support/local-host.js";

test.each(["required", "off"])(
  "with isolation %s, no mix of calls and crashes hangs a call, loses a home or leaves a process",
  { timeout: 600_000 },
  async (isolation) => {
    const host = ownLocalHost({ NETCLODE_ISOLATION: isolation });
    const arena = {
      connect: () => host.client(),
      async kill() {
        const server = host.server.status();
        if (server) signalProcess(server, "SIGKILL");
      },
      remains: () => host.remains(),
    };
    await raceCalls(arena);
  },
);
