// VariableService: lists and changes a session's variables.
import type { Router } from "#lib/rpc/node/router.js";
import { VariableService } from "#proto/netclode/v1/variable_pb.js";
import { changeVariables, type VariableParts } from "../sessions/change-variables.js";
import type { Call } from "./call-guard.js";

const { method } = VariableService;

export function addVariableService(router: Router<Call>, parts: VariableParts): void {
  const { sandboxes, sessions } = parts;
  router.unary(method.listVariables, async ({ session }, call) => {
    const { id } = await sessions.find(call, session);
    const { env } = await sandboxes.readSetup(id);
    return { names: Object.keys(env).sort() };
  });
  router.unary(method.changeVariables, async ({ session, set, unset }, call) => {
    const missing = await changeVariables(parts, await sessions.find(call, session), { set, unset });
    call.audit.target = [...Object.keys(set), ...unset.filter((name) => !missing.includes(name))].join(", ");
    return { missing };
  });
}
