import { expect, test } from "vitest";
import { signalProcess } from "#lib/host/process-identity.js";
import { killDuringCopies } from "../suites/snapshot-faults.js";
import { ownLocalHost } from "../support/local-host.js";
import { copierPids } from "../support/proc.js";

test.each(["required", "off"])(
  "with isolation %s, no kill during a snapshot, a restore or a fork loses a file, or leaves a lock or half a session",
  { timeout: 600_000 },
  async (isolation) => {
    const host = ownLocalHost({ NETCLODE_ISOLATION: isolation });
    const outcomes = await killDuringCopies({
      connect: () => host.client(),
      kills: {
        async "control plane"() {
          const server = host.server.status();
          if (server) signalProcess(server, "SIGKILL");
        },
        async copier(id) {
          for (const pid of copierPids(host.home, id)) process.kill(pid, "SIGKILL");
        },
      },
      remains: () => host.remains(),
    });
    expect(outcomes.join()).toContain("put back");
  },
);
