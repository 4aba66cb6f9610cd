import { afterAll, expect, test } from "vitest";
import { createLogger } from "../../lib/host/logger.js";
import { signalProcess } from "../../lib/host/process-identity.js";
import { LocalBackend } from "../../services/control-plane/backends/local/local-backend.js";
import { backendContract } from "../suites/sandboxes-contract.js";
import { LocalHost } from "../support/local-host.js";

const host = new LocalHost();
host.server.files.prepare();
afterAll(() => host.dispose());

const open = () => LocalBackend.open(host.server.files, "auto", createLogger("silent"));

backendContract(open);

test("a sandbox that was launched a moment ago is adopted, not taken for a stray", async () => {
  const size = { cpus: 0, memoryBytes: 0, diskBytes: 0 };
  const request = { requestId: "new", maxPerOwner: 0, owner: "ada", name: "new", size, setup: { repos: [], env: {} } };
  const before = await open();
  const { id } = await before.create(request);
  // This holds bubblewrap in the instant before the agent shows.
  const sandbox = host.sandboxProcess(id);
  signalProcess(sandbox, "SIGSTOP");
  await before.close();
  setTimeout(() => signalProcess(sandbox, "SIGCONT"), 300);
  const after = await open();
  expect(after.get(id).state.kind).toBe("running");
  await after.remove(id);
  await after.close();
});
