// The gate of every RPC: it authenticates the caller, and ends the call when the token or the server ends.
import type { DescMethod } from "@bufbuild/protobuf";
import { NetclodeError } from "../../../lib/base/errors.js";
import { Semaphores } from "../../../lib/base/keyed-semaphore.js";
import { abortable, finishesWithin, onAbort } from "../../../lib/base/waiting.js";
import type { Logger } from "../../../lib/host/logger.js";
import type { Meter } from "../../../lib/rpc/node/buffer-meter.js";
import type { Guard, IncomingCall } from "../../../lib/rpc/node/router.js";
import { PortService } from "../../../proto/netclode/v1/port_pb.js";
import { TerminalService } from "../../../proto/netclode/v1/terminal_pb.js";
import { TokenService } from "../../../proto/netclode/v1/token_pb.js";
import { WorkspaceService } from "../../../proto/netclode/v1/workspace_pb.js";
import { SANDBOX_SERVICES } from "../../../proto/sandbox-services.js";
import { ancestorsOf } from "../auth/token-family.js";
import type { Tokens } from "../auth/tokens.js";
import type { TokenRecord } from "../backends/sandboxes.js";
import type { BufferBudget } from "../buffers/buffer-budget.js";

const MAX_CALLS_PER_USER = 4096;
/** Each answer holds up to 512 KiB, in several copies, so a burst of them is spread out. */
const FILE_READS_AT_ONCE = 16;
/** How long unary calls get to finish at shutdown. */
const DRAIN_MS = 5_000;
/** The longest delay that a timer takes. A stream that is open for longer is ended, and reconnects. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const TAKE_SIGN_IN_CODES: readonly DescMethod[] = [
  TokenService.method.describeSignInCode,
  TokenService.method.redeemSignInCode,
];

export interface Call {
  caller: TokenRecord;
  /** Aborts when the client goes, its token ends, or the server stops. */
  signal: AbortSignal;
  /** Whatever else holds bytes for this call must be added here. */
  meter: Meter | undefined;
}

interface OpenCall {
  caller: TokenRecord;
  isStream: boolean;
  hasRequest(): boolean;
  controller: AbortController;
  done: Promise<unknown>;
}

export class Calls {
  isDraining = false;
  private readonly fileReads = new Semaphores(FILE_READS_AT_ONCE);
  private readonly byUser = new Map<string, Set<OpenCall>>();

  constructor(
    private readonly tokens: Tokens,
    private readonly budget: BufferBudget,
    private readonly log: Logger,
  ) {
    tokens.watchRevocations((id) => {
      for (const { caller, isStream, hasRequest, controller } of this.all()) {
        // A unary call that is under way may finish. One of them is the revocation itself.
        if ((!isStream && hasRequest()) || !endsWith(caller, id)) continue;
        controller.abort(revoked());
      }
    });
  }

  readonly guard: Guard<Call> = async (call, run) => {
    const caller = await this.admit(call).catch((error: unknown) => {
      if (call.method === TerminalService.method.attach) {
        this.log.warn({ reason: NetclodeError.from(error).message }, "terminal attach failed");
      }
      throw error;
    });
    const controller = new AbortController();
    const { method, meter, hasRequest } = call;
    const end = (error: NetclodeError): void => controller.abort(error);
    if (meter) this.budget.claim(meter, { user: caller.user, isTransfer: isTransfer(method), end });
    const stopListening = onAbort(call.signal, end);
    const expiry = caller.expiresAt === undefined ? undefined : abortAt(caller.expiresAt, controller);
    const { signal } = controller;
    const start = (): ReturnType<typeof run> => run({ caller, signal, meter });
    const isFileRead = method === WorkspaceService.method.readFile;
    const done = abortable(isFileRead ? this.fileReads.run(caller.user, signal, start) : start(), signal);
    const open: OpenCall = { caller, isStream: method.methodKind !== "unary", hasRequest, controller, done };
    const calls = this.byUser.get(caller.user) ?? new Set();
    this.byUser.set(caller.user, calls.add(open));
    try {
      return await done;
    } catch (error) {
      if (!(error instanceof NetclodeError)) this.log.error({ err: error, method: call.method.name }, "call failed");
      throw error;
    } finally {
      clearTimeout(expiry);
      stopListening();
      calls.delete(open);
      if (calls.size === 0) this.byUser.delete(caller.user);
    }
  };

  /** Refuses new calls, ends the streams, and lets unary calls finish. */
  async drain(): Promise<void> {
    this.isDraining = true;
    const open = this.all();
    for (const { isStream, controller } of open) if (isStream) controller.abort(stopping());
    await finishesWithin(Promise.allSettled(open.map(({ done }) => done)), DRAIN_MS);
    for (const { controller } of open) controller.abort(stopping());
  }

  private async admit({ method, token }: IncomingCall): Promise<TokenRecord> {
    const kind = TAKE_SIGN_IN_CODES.includes(method) ? "sign-in-code" : "token";
    // Checking a token may take a while on a cluster, and the call is not yet among those that a revocation ends.
    const revokedMeanwhile: string[] = [];
    const unwatch = this.tokens.watchRevocations((id) => revokedMeanwhile.push(id));
    const caller = await this.tokens.authenticate(token, kind).finally(unwatch);
    if (revokedMeanwhile.some((id) => endsWith(caller, id))) throw revoked();
    if (this.isDraining) throw stopping();
    if ((this.byUser.get(caller.user)?.size ?? 0) >= MAX_CALLS_PER_USER) {
      throw new NetclodeError(
        "limit",
        `You have ${MAX_CALLS_PER_USER} calls open, which is the limit. End some first.`,
      );
    }
    return caller;
  }

  private all(): OpenCall[] {
    return [...this.byUser.values()].flatMap((calls) => [...calls]);
  }
}

/** Whether a method streams data in bulk. The other streams are terminals, watches and heartbeats. */
function isTransfer(method: DescMethod): boolean {
  if (method.methodKind === "unary" || !SANDBOX_SERVICES.includes(method.parent)) return false;
  return method !== TerminalService.method.attach && method !== PortService.method.hold;
}

function endsWith(caller: TokenRecord, revokedId: string): boolean {
  return caller.id === revokedId || ancestorsOf(caller).includes(revokedId);
}

function revoked(): NetclodeError {
  return new NetclodeError("unauthenticated", "The token was revoked. Ask an admin for a new one.");
}

function stopping(): NetclodeError {
  return new NetclodeError("unavailable", "The control plane is stopping.");
}

function abortAt(time: number, controller: AbortController): NodeJS.Timeout {
  const leftMs = time - Date.now();
  const error = (): NetclodeError =>
    leftMs > MAX_TIMER_MS
      ? new NetclodeError("unavailable", "The call has been open for too long.")
      : new NetclodeError("unauthenticated", "The token has expired. Ask an admin for a new one.");
  return setTimeout(() => controller.abort(error()), Math.min(leftMs, MAX_TIMER_MS));
}
