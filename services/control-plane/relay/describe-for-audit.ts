// Tells the audit trail what a relayed request is for. It passes on terminals' names, and never arguments or data.

import type { DescMethod, Message } from "@bufbuild/protobuf";
import { methodPath } from "#lib/rpc/stream.js";
import { isTerminalName } from "#lib/terminal/terminal-name.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";
import { CarrierService, type CarryRequest } from "#proto/netclode/v1/carrier_pb.js";
import { type ExecRequest, ProcessService } from "#proto/netclode/v1/process_pb.js";
import { type AttachRequest, TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { SANDBOX_SERVICES } from "#proto/sandbox-services.js";
import { auditRuleOf } from "../audit/audited-methods.js";
import type { CallAudit } from "../audit/call-audit.js";

const BY_PATH = new Map(
  SANDBOX_SERVICES.flatMap(({ methods }) => methods).map((method) => [methodPath(method), method]),
);

export function describeForAudit(method: DescMethod, request: Message, audit: CallAudit): void {
  if (method.parent === CarrierService) {
    // Only the first link of a carried call names its method. The carrier's own methods get no lines.
    const carried = BY_PATH.get((request as CarryRequest).method);
    if (carried) audit.rule = auditRuleOf(carried);
  } else if (method === ProcessService.method.exec) {
    if ((request as ExecRequest).frame.case === "resume") audit.skip();
  } else if (method === TerminalService.method.attach) {
    const { frame } = request as AttachRequest;
    if (frame.case === "open") audit.target = checkedName(frame.value.terminal);
  } else if (method.parent === TerminalService && "terminal" in request) {
    audit.target = checkedName(String(request.terminal));
  }
}

function checkedName(terminal: string): string | undefined {
  const name = terminal || DEFAULT_TERMINAL;
  return isTerminalName(name) ? name : undefined;
}
