// Changes a session's variables: first in the backend, and then in its agent, if it has one.
//
// An agent that starts after the write gets the variables with its setup. One that started before is found by the
// fresh look that follows the write, and is sent them, even if it is still being prepared.
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { backoffMs, onAbort, sleep } from "#lib/base/waiting.js";
import { refuseVariablesOverSecrets } from "#lib/network/secret-rules.js";
import { Stream } from "#lib/rpc/stream.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import type { Agents } from "../agents/agents.js";
import { isRunning, type RunningSandbox, type Sandbox, type Sandboxes, type Setup } from "../backends/sandboxes.js";
import { checkEnv } from "./check-request.js";
import type { Sessions } from "./sessions.js";

const ANSWER_MS = 5_000;
/** An agent that has just started may not be listening yet. */
const KEEP_TRYING_MS = 10_000;

export interface VariableParts {
  sandboxes: Sandboxes;
  sessions: Sessions;
  agents: Agents;
}

export interface VariableChanges {
  set: Setup["env"];
  unset: string[];
}

/** Returns the names in `unset` that the session did not have. */
export async function changeVariables(
  parts: VariableParts,
  sandbox: Sandbox,
  { set, unset }: VariableChanges,
): Promise<string[]> {
  if (sandbox.fenced)
    refuseVariablesOverSecrets((await parts.sandboxes.readSetup(sandbox.id)).fence?.secrets ?? [], set);
  await refuseOldAgent(parts, sandbox);
  const removed = new Set(unset);
  let missing: string[] = [];
  await parts.sandboxes.changeVariables(sandbox.id, (before) => {
    missing = [...removed].filter((name) => !Object.hasOwn(before, name));
    const kept = Object.entries(before).filter(([name]) => !removed.has(name));
    const after = { ...Object.fromEntries(kept), ...set };
    checkEnv(after);
    return after;
  });
  try {
    await updateAgent(parts, sandbox);
  } catch (error) {
    throw new NetclodeError(
      hasReason(error, "unsupported") ? "unsupported" : "failed",
      `The change is saved, but session ${sandbox.name} may not have it until it is paused and resumed, or you repeat the change. Its agent was not updated: ${messageOf(error)}`,
    );
  }
  return missing;
}

/** It is asked before anything is stored, so that a refusal changes nothing. */
async function refuseOldAgent({ sessions, agents }: VariableParts, known: Sandbox): Promise<void> {
  const sandbox = await sessions.refresh(known);
  if (!isRunning(sandbox)) return;
  try {
    await replaceInAgent(agents, sandbox, undefined);
  } catch (error) {
    // Any other failure is no reason to refuse: the change may be what mends the session.
    if (hasReason(error, "unsupported")) throw await sessions.explainAgentError(sandbox, error);
  }
}

async function updateAgent({ sandboxes, sessions, agents }: VariableParts, known: Sandbox): Promise<void> {
  const deadline = Date.now() + KEEP_TRYING_MS;
  for (let failures = 0; ; failures++) {
    const sandbox = await sessions.refresh(known);
    if (!isRunning(sandbox)) return;
    try {
      await replaceInAgent(agents, sandbox, () => sandboxes.readSetup(sandbox.id));
      return;
    } catch (error) {
      if (hasReason(error, "unsupported") || Date.now() > deadline) throw error;
    }
    await sleep(backoffMs(failures, 25, 1_000));
  }
}

/** `readSetup` is called once the agent has answered. Without it, this only checks that the agent has the method. */
async function replaceInAgent(
  agents: Agents,
  sandbox: RunningSandbox,
  readSetup: (() => Promise<Setup>) | undefined,
): Promise<void> {
  const method = AgentService.method.replaceVariables;
  const stream = new Stream(agents.connectionTo(sandbox).openChannel(method), method.output, method.input);
  const stopListening = onAbort(AbortSignal.timeout(ANSWER_MS), (error) => stream.channel.abort(error));
  try {
    await stream.first();
    if (readSetup) stream.send({ env: (await readSetup()).env });
    stream.channel.end();
    await stream.next();
  } finally {
    stopListening();
    stream.channel.abort();
  }
}
