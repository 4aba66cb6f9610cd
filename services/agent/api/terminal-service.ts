// TerminalService: the calls that need no stream. attach.ts has the one that does.

import { NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import { INPUT_WINDOW_BYTES } from "#proto/limits.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import type { UrlRequests } from "../open-url/url-requests.js";
import { clampSize } from "../terminal/size.js";
import type { Terminals } from "../terminal/terminals.js";
import { serveAttach } from "./attach.js";
import type { AgentRouter } from "./router.js";

export function addTerminalService(
  router: AgentRouter,
  terminals: Terminals,
  urlRequests: UrlRequests,
  log: Logger,
): void {
  const { method } = TerminalService;
  router.stream(method.attach, (stream) => serveAttach(stream, terminals, urlRequests, log));
  router.unary(method.listTerminals, async () => ({
    terminals: terminals.running().map(([name, { size, viewers }]) => ({ name, size, viewers })),
  }));
  router.unary(method.peekTerminal, async ({ terminal, scrollback }) => ({
    text: await terminals.require(terminal, "running or ended").peek(scrollback),
  }));
  router.unary(method.sendToTerminal, async ({ terminal, data }) => {
    if (data.length > INPUT_WINDOW_BYTES) {
      throw new NetclodeError("limit", `At most ${INPUT_WINDOW_BYTES} bytes can be sent at once. Send it in parts.`);
    }
    await terminals.open(terminal, clampSize(undefined)).terminal.send(data);
    return {};
  });
  router.unary(method.closeTerminal, async ({ terminal }) => {
    await terminals.close(terminal);
    return {};
  });
}
