// Asks a session's agent for its activities, for a caller to whom the stored ones may be too old.
import type { Activity } from "#lib/activity/activity.js";
import { activitiesFromMessages } from "#lib/activity/activity-message.js";
import { hasReason } from "#lib/base/errors.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import type { Agents } from "../agents/agents.js";
import { isRunning, type Sandbox } from "../backends/sandboxes.js";
import type { Sessions } from "../sessions/sessions.js";

const ANSWER_MS = 5_000;

/** Undefined if the session is not ready, or its agent does not answer. Throws if the agent is too old to tell. */
export async function askForActivities(
  sessions: Sessions,
  agents: Agents,
  known: Sandbox,
): Promise<Activity[] | undefined> {
  // Another replica may have resumed it just now.
  const sandbox = isRunning(known) && known.state.isPrepared ? known : await sessions.refresh(known);
  if (!isRunning(sandbox) || !sandbox.state.isPrepared) return undefined;
  try {
    const signal = AbortSignal.timeout(ANSWER_MS);
    const answer = await agents.connectionTo(sandbox).call(AgentService.method.listActivities, {}, { signal });
    return activitiesFromMessages(answer.activities);
  } catch (error) {
    if (hasReason(error, "unsupported")) throw await sessions.explainAgentError(sandbox, error);
    return undefined;
  }
}
