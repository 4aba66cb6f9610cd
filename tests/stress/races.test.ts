import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "vitest";
import { signalProcess } from "#lib/host/process-identity.js";
import { raceCalls } from "../suites/race.js";
import { ownLocalHost } from "../support/local-host.js";

/** Whatever has the sessions' folders in its command, its variables, its output or its mounts. */
function processesOf(home: string) {
  const mark = `${basename(home)}/sessions/`;
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, "latin1");
      const traces = [read("cmdline"), read("environ"), read("mountinfo"), readlinkSync(`/proc/${pid}/fd/1`)].join();
      return traces.includes(mark) ? [`${pid}: ${read("cmdline")}`] : [];
    } catch {
      return [];
    }
  });
}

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
      remains: () => [...processesOf(host.home), ...readdirSync(join(host.home, "sessions"))],
    };
    await raceCalls(arena);
  },
);
