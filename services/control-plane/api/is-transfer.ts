// Tells the calls that move data in bulk from those that a person waits on.
import type { DescMethod } from "@bufbuild/protobuf";
import { PortService } from "#proto/netclode/v1/port_pb.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { SANDBOX_SERVICES } from "#proto/sandbox-services.js";

/** Whether a method streams data in bulk. The other streams are terminals, watches and heartbeats. */
export function isTransfer(method: DescMethod): boolean {
  if (method.methodKind === "unary" || !SANDBOX_SERVICES.includes(method.parent)) return false;
  return method !== TerminalService.method.attach && method !== PortService.method.hold;
}
