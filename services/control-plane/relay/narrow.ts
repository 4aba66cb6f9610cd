// Narrows a terminal's requests and answers to what the caller's role allows. The agent knows of no roles.
import type { DescMethod, Message } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import {
  type AttachRequest,
  type ListTerminalsResponse,
  type PeekTerminalRequest,
  TerminalService,
} from "#proto/netclode/v1/terminal_pb.js";
import type { Call } from "../api/call-guard.js";
import { isAllowed, maySeeTerminal } from "../auth/permissions.js";
import type { Sandbox } from "../backends/sandboxes.js";

const { listTerminals, peekTerminal } = TerminalService.method;

/** Changes the request. Every released agent refuses a read-only viewer's input for the whole stream. */
export function narrowAttach({ frame }: AttachRequest, call: Call, session: Sandbox): void {
  if (frame.case !== "open") throw new NetclodeError("invalid", "An attach must start with an `open` frame.");
  const open = frame.value;
  requireTerminal(call, open.terminal);
  open.user = call.principal.user;
  open.isWatcher = !isAllowed(call.principal, Action.TYPE, { session });
  open.readOnly ||= open.isWatcher;
  // A stream that can type must end if its user may then only watch.
  if (!open.readOnly) call.action = Action.TYPE;
}

export function checkUnaryRequest(method: DescMethod, request: Message, call: Call): void {
  if (method === peekTerminal) requireTerminal(call, (request as PeekTerminalRequest).terminal);
}

export function narrowAnswer(method: DescMethod, answer: Message, { principal }: Call, session: Sandbox): Message {
  if (method !== listTerminals || isAllowed(principal, Action.TYPE, { session })) return answer;
  const listed = answer as ListTerminalsResponse;
  listed.terminals = listed.terminals.filter(({ name }) => maySeeTerminal(principal, name));
  // A command may hold a key, which the terminal itself does not show.
  for (const terminal of listed.terminals) terminal.onResume = "";
  return listed;
}

function requireTerminal({ principal }: Call, terminal: string): void {
  if (maySeeTerminal(principal, terminal || DEFAULT_TERMINAL)) return;
  throw new NetclodeError("forbidden", `This link watches only the terminal ${principal.token.scope?.terminal}.`);
}
