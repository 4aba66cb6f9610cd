// Relays every method of the sandbox services to the agent of a session that the caller may reach.
import type { DescMessage, DescMethod, DescMethodUnary } from "@bufbuild/protobuf";
import { NetclodeError } from "../../../lib/base/errors.js";
import { finishesWithin } from "../../../lib/base/waiting.js";
import type { Logger } from "../../../lib/host/logger.js";
import type { Link } from "../../../lib/rpc/channel.js";
import type { Router } from "../../../lib/rpc/node/router.js";
import { decode } from "../../../lib/rpc/stream.js";
import { DEAD_LINK_MS } from "../../../proto/limits.js";
import { TerminalService } from "../../../proto/netclode/v1/terminal_pb.js";
import { SANDBOX_SERVICES, type SandboxRequest } from "../../../proto/sandbox-services.js";
import type { Agents } from "../agents/agents.js";
import type { Call } from "../api/call-guard.js";
import type { Sessions } from "../sessions/sessions.js";
import { AttachLog } from "./attach-log.js";
import { splice } from "./splice.js";

export interface RelayParts {
  sessions: Sessions;
  agents: Agents;
  log: Logger;
}

export function addRelay(router: Router<Call>, parts: RelayParts): void {
  for (const method of SANDBOX_SERVICES.flatMap((service) => service.methods)) {
    if (method.methodKind === "unary") addUnary(router, method as DescMethodUnary<DescMessage, DescMessage>, parts);
    else router.stream(method, ({ link }, call) => relayStream(method, link, call, parts));
  }
}

function addUnary(router: Router<Call>, method: DescMethodUnary, { sessions, agents }: RelayParts): void {
  router.unary(method, async (request, { caller, signal, meter }) => {
    const { session, keepPaused } = request as unknown as SandboxRequest;
    const sandbox = await sessions.reach(await sessions.find(caller, session), keepPaused, signal);
    try {
      return await agents.connectionTo(sandbox).call(method, request, { signal, meter });
    } catch (error) {
      throw signal.aborted ? error : await sessions.explain(sandbox, error);
    }
  });
}

async function relayStream(method: DescMethod, client: Link, call: Call, parts: RelayParts): Promise<void> {
  const { sessions, agents } = parts;
  const { caller, signal } = call;
  const attachLog = method === TerminalService.method.attach ? new AttachLog(parts.log, caller) : undefined;
  try {
    const first = await firstMessage(client);
    const request = decode(method.input, first);
    const { session, keepPaused } = request as unknown as SandboxRequest;
    attachLog?.requested(request);
    const found = await sessions.find(caller, session);
    attachLog?.found(found.id);
    const sandbox = await sessions.reach(found, keepPaused, signal);
    const agent = agents.connectionTo(sandbox).openLink(method);
    call.meter?.add(agent);
    agent.send(first);
    await splice(client, agent, attachLog?.responded).catch(async (error: unknown) => {
      throw signal.aborted ? signal.reason : await sessions.explain(sandbox, error);
    });
    attachLog?.ended(undefined);
  } catch (error) {
    attachLog?.ended(NetclodeError.from(error));
    throw error;
  }
}

async function firstMessage(client: Link): Promise<Uint8Array> {
  const next = client.next();
  const message = (await finishesWithin(next, DEAD_LINK_MS)) ? await next : undefined;
  if (!message) throw new NetclodeError("invalid", "The stream must start with a message that names the session.");
  return message;
}
