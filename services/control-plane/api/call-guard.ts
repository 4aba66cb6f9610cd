// Every RPC that needs a token passes through here. The guard authenticates the caller, checks that their token allows
// the method's action, and has the call audited. It ends the call when the token or a share ends, or the server stops.
import { NetclodeError } from "#lib/base/errors.js";
import { abortable, finishesWithin, MAX_TIMER_MS, onAbort } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Meter } from "#lib/rpc/node/buffer-meter.js";
import type { Guard } from "#lib/rpc/node/router.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { WorkspaceService } from "#proto/netclode/v1/workspace_pb.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import { CallAudit } from "../audit/call-audit.js";
import { type Access, actionOf, isAllowed, type NamedSession, requireAllowed } from "../auth/permissions.js";
import { type Principal, principalOf } from "../auth/principal.js";
import { tokenEnded } from "../auth/token-ended.js";
import { isRevokedBy } from "../auth/token-family.js";
import type { TokenRecord } from "../auth/token-record.js";
import type { Tokens } from "../auth/tokens.js";
import type { BufferBudget } from "../buffers/buffer-budget.js";
import { FileReadQueue } from "../buffers/file-read-queue.js";
import type { Shares } from "../sharing/shares.js";
import { isTransfer } from "./is-transfer.js";

const MAX_CALLS_PER_USER = 4096;
/** How long unary calls get to finish at shutdown. */
const DRAIN_MS = 5_000;

/**
 * What a handler knows of its call. To find a session, it passes this on, so that the action is checked against that.
 */
export interface Call extends Access {
  /** Aborts when the client goes, its token or its share ends, or the server stops. */
  signal: AbortSignal;
  /** Whatever else holds bytes for this call must be added here. */
  meter: Meter | undefined;
  audit: CallAudit;
  onSession(session: NamedSession): void;
}

interface OpenCall {
  call: Call;
  /** The session that the request names, once that is known. */
  session?: NamedSession;
  isStream: boolean;
  hasRequest(): boolean;
  controller: AbortController;
  done: Promise<unknown>;
}

export class CallGuard {
  isDraining = false;
  private readonly fileReads: FileReadQueue;
  private readonly byUser = new Map<string, Set<OpenCall>>();

  constructor(
    private readonly tokens: Tokens,
    private readonly shares: Shares,
    private readonly trail: AuditTrail,
    private readonly budget: BufferBudget,
    private readonly log: Logger,
  ) {
    this.fileReads = new FileReadQueue(budget);
    tokens.watchRevocations((id) => {
      for (const { call, isStream, hasRequest, controller } of this.openCalls()) {
        const { token } = call.principal;
        // A unary call whose request has arrived may finish, because one such call is the revocation itself.
        const mayFinish = !isStream && hasRequest();
        if (!mayFinish && isRevokedBy(token, id)) controller.abort(tokenEnded("was revoked", token));
      }
    });
    shares.watch((id) => {
      for (const { call, session, controller } of this.openCalls()) {
        if (session?.id !== id) continue;
        try {
          requireAllowed(call, session);
        } catch (error) {
          controller.abort(error);
        }
      }
    });
  }

  readonly guard: Guard<Call> = async (incoming, run) => {
    const { method, meter, hasRequest } = incoming;
    const action = actionOf(method);
    const audit = new CallAudit(this.trail, method, incoming.origin);
    const principal = await this.admit(incoming.token, action).catch((error: unknown) => {
      audit.token = this.tokens.recognize(incoming.token);
      audit.failed(error);
      if (method === TerminalService.method.attach) {
        this.log.warn({ reason: NetclodeError.from(error).message }, "terminal attach failed");
      }
      throw error;
    });
    const { user, token } = principal;
    audit.token = token;
    const controller = new AbortController();
    const { signal } = controller;
    const end = (error: NetclodeError): void => controller.abort(error);
    if (meter) this.budget.assign(meter, { user, isTransfer: isTransfer(method), end });
    const stopListening = onAbort(incoming.signal, end);
    const expiry = endAtExpiry(token, controller);

    const onSession = (session: NamedSession): void => {
      audit.session = session;
      audit.isSessionHidden = principal.roleIn(session) === undefined;
      if (isAllowed(principal, action, { session })) open.session = session;
    };
    const call: Call = { principal, action, signal, meter, audit, onSession };
    const isFileRead = method === WorkspaceService.method.readFile;
    const work = isFileRead ? this.fileReads.run(user, signal, meter, () => run(call)) : run(call);
    // The trail tells how the work ended, since a delete or a restore goes on after its caller has left.
    work.then(
      () => audit.succeeded(),
      (error: unknown) => audit.failed(error),
    );
    const done = abortable(work, signal);
    const open: OpenCall = { call, isStream: method.methodKind !== "unary", hasRequest, controller, done };
    const calls = this.byUser.get(user) ?? new Set();
    calls.add(open);
    this.byUser.set(user, calls);
    try {
      return await done;
    } catch (error) {
      if (!(error instanceof NetclodeError)) this.log.error({ err: error, method: method.name }, "call failed");
      throw error;
    } finally {
      clearTimeout(expiry);
      stopListening();
      calls.delete(open);
      if (calls.size === 0) this.byUser.delete(user);
    }
  };

  /** Refuses new calls, ends the streams, and lets unary calls finish. */
  async drain(): Promise<void> {
    this.isDraining = true;
    const open = this.openCalls();
    for (const { isStream, controller } of open) if (isStream) controller.abort(stopping());
    await finishesWithin(Promise.allSettled(open.map(({ done }) => done)), DRAIN_MS);
    for (const { controller } of open) controller.abort(stopping());
  }

  /** Returns the caller if the call may start, and throws if not. */
  private async admit(bearerToken: string, action: Action): Promise<Principal> {
    const kind = action === Action.SIGN_IN ? "sign-in-code" : "token";
    // On a cluster, checking a token may take a while. The call is not among the open ones yet, so a revocation in
    // that time would miss it.
    const revokedMeanwhile: string[] = [];
    const unwatch = this.tokens.watchRevocations((id) => revokedMeanwhile.push(id));
    const token = await this.tokens.authenticate(bearerToken, kind).finally(unwatch);
    if (revokedMeanwhile.some((id) => isRevokedBy(token, id))) throw tokenEnded("was revoked", token);
    if (this.isDraining) throw stopping();
    const principal = principalOf(token, this.shares);
    if ((this.byUser.get(principal.user)?.size ?? 0) >= MAX_CALLS_PER_USER) {
      throw new NetclodeError(
        "limit",
        `You have ${MAX_CALLS_PER_USER} calls open, which is the limit. End some first.`,
      );
    }
    requireAllowed({ principal, action });
    return principal;
  }

  private openCalls(): OpenCall[] {
    return [...this.byUser.values()].flatMap((calls) => [...calls]);
  }
}

function stopping(): NetclodeError {
  return new NetclodeError("unavailable", "The control plane is stopping.");
}

/** A stream that is open for longer than a timer can wait is ended too, and reconnects. */
function endAtExpiry(token: TokenRecord, controller: AbortController): NodeJS.Timeout | undefined {
  if (token.expiresAt === undefined) return undefined;
  const leftMs = token.expiresAt - Date.now();
  const error = (): NetclodeError =>
    leftMs > MAX_TIMER_MS
      ? new NetclodeError("unavailable", "The call has been open for too long.")
      : tokenEnded("has expired", token);
  return setTimeout(() => controller.abort(error()), Math.min(leftMs, MAX_TIMER_MS));
}
