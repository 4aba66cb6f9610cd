// Relays every method of the sandbox services to the agent of the session that its request names.
import type { DescMessage, DescMethod, DescMethodUnary } from "@bufbuild/protobuf";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { nameFor } from "#lib/base/session-names.js";
import { finishesWithin } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Channel } from "#lib/rpc/channel.js";
import { compileEarly } from "#lib/rpc/node/compile-early.js";
import type { Router } from "#lib/rpc/node/router.js";
import { decode, encode } from "#lib/rpc/stream.js";
import { DEAD_CONNECTION_MS } from "#proto/limits.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import { type ExecRequest, ProcessService } from "#proto/netclode/v1/process_pb.js";
import { type AttachRequest, TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { SANDBOX_SERVICES, type SandboxRequest } from "#proto/sandbox-services.js";
import type { Agents } from "../agents/agents.js";
import type { Call } from "../api/call-guard.js";
import { isTransfer } from "../api/is-transfer.js";
import { isAllowed } from "../auth/permissions.js";
import type { RunningSandbox, Sandbox } from "../backends/sandboxes.js";
import type { Sessions } from "../sessions/sessions.js";
import { stopIfAbandoned } from "./abandoned-exec.js";
import { AttachLog } from "./attach-log.js";
import { describeForAudit } from "./describe-for-audit.js";
import { checkUnaryRequest, narrowAnswer, narrowAttach } from "./narrow.js";
import { splice } from "./splice.js";

export interface RelayParts {
  sessions: Sessions;
  agents: Agents;
  log: Logger;
}

export function addRelay(router: Router<Call>, parts: RelayParts): void {
  for (const method of SANDBOX_SERVICES.flatMap((service) => service.methods)) {
    if (method.methodKind === "unary") addUnary(router, method as DescMethodUnary<DescMessage, DescMessage>, parts);
    else router.stream(method, ({ channel }, call) => relayStream(method, channel, call, parts));
  }
}

function addUnary(router: Router<Call>, method: DescMethodUnary, { sessions, agents }: RelayParts): void {
  router.unary(method, async (request, call) => {
    const { signal, meter } = call;
    const { session, keepPaused } = request as unknown as SandboxRequest;
    describeForAudit(method, request, call.audit);
    const found = await sessions.find(call, session);
    checkUnaryRequest(method, request, call);
    const sandbox = await waitUntilReady(sessions, found, keepPaused, call);
    try {
      const answer = await agents.connectionTo(sandbox).call(method, request, { signal, meter });
      return narrowAnswer(method, answer, call, sandbox);
    } catch (error) {
      throw signal.aborted ? error : await sessions.explainAgentError(sandbox, error);
    }
  });
}

async function relayStream(method: DescMethod, client: Channel, call: Call, parts: RelayParts): Promise<void> {
  const { sessions, agents } = parts;
  const { principal, signal } = call;
  const isAttach = method === TerminalService.method.attach;
  if (isAttach) compileEarly();
  const attachLog = isAttach ? new AttachLog(parts.log, principal.user) : undefined;
  try {
    const first = await firstMessage(client);
    const request = decode(method.input, first);
    const { session, keepPaused } = request as unknown as SandboxRequest;
    attachLog?.requested(request);
    describeForAudit(method, request, call.audit);
    const found = await sessions.find(call, session);
    attachLog?.found(found.id);
    if (isAttach) narrowAttach(request as AttachRequest, call, found);
    if (call.action === Action.WATCH) attachLog?.madeReadOnly();
    const sandbox = await waitUntilReady(sessions, found, keepPaused, call);
    const agent = agents.connectionTo(sandbox, isTransfer(method) ? "bulk" : "interactive").openChannel(method);
    call.meter?.add(agent);
    if (method === ProcessService.method.exec)
      stopIfAbandoned(request as ExecRequest, client, signal, agents.connectionTo(sandbox));
    agent.send(isAttach ? encode(method.input, request) : first);
    // A command may run for hours before its first answer.
    if (method === ProcessService.method.exec) call.audit.succeeded();
    const onResponse = (message: Uint8Array): void => {
      call.audit.succeeded();
      attachLog?.responded(message);
    };
    await splice(client, agent, onResponse).catch(async (error: unknown) => {
      throw signal.aborted ? signal.reason : forCaller(await sessions.explainAgentError(sandbox, error), call, sandbox);
    });
    attachLog?.ended(undefined);
  } catch (error) {
    attachLog?.ended(NetclodeError.from(error));
    throw error;
  }
}

/** A paused session is resumed only if the request wants that, and the caller may do it. */
function waitUntilReady(
  sessions: Sessions,
  session: Sandbox,
  keepPaused: boolean,
  call: Call,
): Promise<RunningSandbox> {
  const { principal, signal } = call;
  const mayResume = isAllowed(principal, Action.PAUSE_AND_RESUME, { session });
  return sessions
    .waitUntilReady(session, keepPaused || !mayResume, signal, () => call.audit.alsoDid("resume"))
    .catch((error: unknown) => {
      throw forCaller(error, call, session);
    });
}

/** The advice to resume a paused session must name it as the caller does, and is not for someone who may not. */
function forCaller(error: unknown, { principal }: Call, session: Sandbox): unknown {
  if (!hasReason(error, "session-paused")) return error;
  const name = nameFor(principal.user, session);
  const message = isAllowed(principal, Action.PAUSE_AND_RESUME, { session })
    ? error.message.replace(`netclode shell ${session.name}`, `netclode shell ${name}`)
    : `Session ${name} is paused, and watching does not resume it.`;
  return new NetclodeError(error.reason, message);
}

async function firstMessage(client: Channel): Promise<Uint8Array> {
  const next = client.next();
  const message = (await finishesWithin(next, DEAD_CONNECTION_MS)) ? await next : undefined;
  if (!message) throw new NetclodeError("invalid", "The stream must start with a message that names the session.");
  return message;
}
