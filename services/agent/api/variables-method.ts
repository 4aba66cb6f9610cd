// AgentService.ReplaceVariables: takes the variables for later shells and commands.
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import type { SessionVariables } from "../processes/session-variables.js";
import type { AgentRouter } from "./router.js";

export function addVariablesMethod(router: AgentRouter, variables: SessionVariables): void {
  router.stream(AgentService.method.replaceVariables, async (stream) => {
    const replace = variables.beginReplacement();
    stream.send({});
    const request = await stream.next();
    if (request) replace(request.env);
  });
}
