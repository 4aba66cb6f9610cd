import { expect, test } from "vitest";
import { NetclodeError } from "#lib/base/errors.js";
import { createLogger } from "#lib/host/logger.js";
import { MIB } from "#proto/limits.js";
import { ProcessService } from "#proto/netclode/v1/process_pb.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { LocalBackends } from "#tests/support/local-backends.js";
import { BufferBudget } from "../buffers/buffer-budget.js";
import { Agents } from "./agents.js";

test("transfers do not share the terminals' connection to an agent, and closing ends both", async () => {
  const backends = new LocalBackends();
  const sandboxes = await backends.restart();
  const sandbox = sandboxes.get(await backends.create());
  const agents = new Agents(sandboxes, new BufferBudget(64 * MIB, createLogger("silent")));
  const terminal = agents.connectionTo(sandbox).openChannel(TerminalService.method.attach);
  const openTransfer = () => agents.connectionTo(sandbox, "bulk").openChannel(ProcessService.method.exec);
  const transfers = [openTransfer(), openTransfer()];
  expect(transfers[0].connection).toBe(transfers[1].connection);
  expect(transfers[0].connection).not.toBe(terminal.connection);

  agents.close();
  for (const channel of [terminal, ...transfers]) await expect(channel.next()).rejects.toThrow(NetclodeError);
});
