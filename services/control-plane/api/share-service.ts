// ShareService: lets users and links into a session, lists them, and shuts them out.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { nameFor, requireExactName } from "#lib/base/session-names.js";
import { formatDuration } from "#lib/base/units.js";
import type { Router } from "#lib/rpc/node/router.js";
import { checkTerminalName } from "#lib/terminal/terminal-name.js";
import { type ShareSchema, ShareService } from "#proto/netclode/v1/share_pb.js";
import { holderOf } from "../auth/principal.js";
import type { TokenRecord } from "../auth/token-record.js";
import type { Tokens } from "../auth/tokens.js";
import { checkUserName } from "../auth/user-name.js";
import type { Sandbox } from "../backends/sandboxes.js";
import type { PageAddresses } from "../http/page-addresses.js";
import type { Policies } from "../network/policies.js";
import type { Sessions } from "../sessions/sessions.js";
import { grantsTo } from "../sharing/session-tokens.js";
import type { UserShare } from "../sharing/share-record.js";
import type { Shares } from "../sharing/shares.js";
import type { Call } from "./call-guard.js";

const { method } = ShareService;
const DEFAULT_LINK_MS = 3_600_000;
const MAX_LINK_MS = 30 * 86_400_000;

type ShareMessage = MessageInitShape<typeof ShareSchema>;

export interface ShareServiceParts {
  sessions: Sessions;
  shares: Shares;
  tokens: Tokens;
  policies: Policies;
  pageAddresses(): PageAddresses;
  /** The best address of the page for another device. */
  pageUrl(): string;
}

export function addShareService(router: Router<Call>, parts: ShareServiceParts): void {
  const { sessions, shares, tokens, policies } = parts;
  /** A slip of the keyboard must not open the wrong session to someone. */
  const findExactly = async (call: Call, typed: string): Promise<Sandbox> => {
    const sandbox = await sessions.find(call, typed);
    requireExactName(typed, sandbox, call.principal.user, "share");
    return sandbox;
  };

  router.unary(method.shareSession, async ({ session, readOnly, lifetimeSeconds, ...request }, call) => {
    const sandbox = await findExactly(call, session);
    const user = checkUserName(request.user);
    if (user === sandbox.owner) throw new NetclodeError("invalid", `${user} owns this session already.`);
    call.audit.target = `${user} ${readOnly ? "watches" : "works"}`;
    const secrets = sandbox.fenced ? await policies.secretsOf(await policies.of(sandbox)) : [];
    const createdAt = Date.now();
    const expiresAt = lifetimeSeconds ? createdAt + lifetimeSeconds * 1000 : undefined;
    const share = { user, isReadOnly: readOnly, createdAt, expiresAt };
    await shares.add(sandbox.id, share);
    return {
      share: userToMessage(share),
      isUnknownUser: !tokens.all().some((token) => token.user === user),
      secrets: secrets.map(({ name }) => name),
    };
  });

  router.unary(method.createWatchLink, async ({ session, terminal, lifetimeSeconds }, call) => {
    const { id } = await findExactly(call, session);
    const lifetimeMs = lifetimeSeconds * 1000 || DEFAULT_LINK_MS;
    if (lifetimeMs > MAX_LINK_MS) {
      throw new NetclodeError("limit", `A link can last for ${formatDuration(MAX_LINK_MS)} at most.`);
    }
    const { record, secret } = await tokens.createLink(
      call.principal.token,
      id,
      checkTerminalName(terminal),
      lifetimeMs,
    );
    call.audit.target = `${holderOf(record)} watches`;
    return {
      share: tokenToMessage(record),
      secret,
      publicUrl: parts.pageAddresses().publicUrl,
      ownUrl: parts.pageUrl(),
    };
  });

  router.unary(method.listShares, async ({ session }, call) => {
    const { id } = await sessions.find(call, session);
    await shares.refresh(id);
    const all = [...shares.list(id), ...grantsTo(tokens, id)].sort((a, b) => a.createdAt - b.createdAt);
    return { shares: all.map((entry) => ("hash" in entry ? tokenToMessage(entry) : userToMessage(entry))) };
  });

  router.unary(method.unshareSession, async ({ session, ...request }, call) => {
    const sandbox = await sessions.find(call, session);
    const who = request.who.trim().toLowerCase();
    const tokenId = who.replace(/^link:/, "");
    // Another replica may have made the share or the link just now.
    await Promise.all([shares.refresh(sandbox.id), tokens.findValid(tokenId)]);
    const grants = grantsTo(tokens, sandbox.id).filter((token) => token.id === tokenId || holderOf(token) === who);
    const isShared = shares.roleOf(sandbox.id, who) !== undefined;
    if (!isShared && grants.length === 0) {
      const name = nameFor(call.principal.user, sandbox);
      throw new NetclodeError(
        "not-found",
        `Session ${name} is not shared with "${printable(who, 80)}". See \`netclode share ${name}\`.`,
      );
    }
    call.audit.target = grants[0] && !isShared ? holderOf(grants[0]) : who;
    if (isShared) await shares.remove(sandbox.id, who);
    for (const { id } of grants) await tokens.remove(id);
    return {};
  });
}

function userToMessage({ user, isReadOnly, ...times }: UserShare): ShareMessage {
  return { kind: "user", user, readOnly: isReadOnly, ...timesToMessage(times) };
}

function tokenToMessage({ id, user, madeFor, scope, ...times }: TokenRecord): ShareMessage {
  const who = madeFor === "link" ? { kind: "link" } : { kind: "token", user };
  return { ...who, tokenId: id, readOnly: scope?.isReadOnly, terminal: scope?.terminal, ...timesToMessage(times) };
}

function timesToMessage({ createdAt, expiresAt }: Pick<UserShare, "createdAt" | "expiresAt">): {
  createdAt: Timestamp;
  expiresAt: Timestamp | undefined;
} {
  return {
    createdAt: timestampFromMs(createdAt),
    expiresAt: expiresAt === undefined ? undefined : timestampFromMs(expiresAt),
  };
}
