// AgentService: what the control plane asks of the agent.

import { abortable, finishesWithin } from "../../../lib/base/waiting.js";
import { AgentService } from "../../../proto/netclode/v1/agent_pb.js";
import type { Activity } from "../idle/user-work.js";
import type { AgentRouter } from "../server.js";
import type { Preparation } from "../setup/preparation.js";

/** Often enough for a progress line, and seldom enough for every watcher of the session. */
const PROGRESS_MS = 200;

export interface AgentParts {
  preparation: Preparation;
  activity: Activity;
  /** Resolves when the shells have ended. The agent exits soon after. */
  stop(): Promise<void>;
}

export function addAgentService(router: AgentRouter, { preparation, activity, stop }: AgentParts): void {
  const { method } = AgentService;
  router.stream(method.prepare, async (stream, { signal }) => {
    const { setup } = await stream.first();
    const done = activity.during(preparation.run({ repos: setup?.repos ?? [], env: setup?.env ?? {} }));
    let reported = "";
    do {
      if (preparation.progress === reported) continue;
      reported = preparation.progress;
      await stream.write({ progress: reported });
    } while (!(await abortable(finishesWithin(done, PROGRESS_MS), signal)));
    stream.send({ warning: await done });
  });
  router.unary(method.getActivity, async () => ({ idleSeconds: Math.floor(activity.idleMs() / 1000) }));
  router.unary(method.stop, async () => {
    await stop();
    return {};
  });
}
