// Letting colleagues and links into a session.
import { NetclodeError } from "#lib/base/errors.js";
import { watchLink } from "#lib/urls/sign-in-link.js";
import { type Share as ShareMessage, ShareService } from "#proto/netclode/v1/share_pb.js";
import { refOf, type SessionRef } from "./session.js";
import { isoTime, lifetimeSecondsOf } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = ShareService;

/** One way into a session for someone other than its owner. */
export interface Share {
  /** A "token" is one that an admin has made for another user and this session. */
  kind: "user" | "link" | "token";
  /** Null for a link. */
  user: string | null;
  /** The id of a link or a token. Otherwise null. */
  id: string | null;
  readOnly: boolean;
  /** The only terminal that a link watches. Otherwise null. */
  terminal: string | null;
  createdAt: string;
  /** Null if it never expires. */
  expiresAt: string | null;
}

export interface NewShare extends Share {
  /** True if nobody of that name is signed in, so that it may be mistyped. The share works once somebody is. */
  isUnknownUser: boolean;
  /** The names of the session's secrets, which whoever works in it can use. */
  secrets: string[];
}

export interface WatchLink extends Share {
  /** It cannot be read again. */
  url: string;
}

export interface ShareOptions extends CallOptions {
  /** Lets the user only watch the session's terminals. Default: false. */
  readOnly?: boolean | undefined;
  /** Milliseconds, or text such as "2h". Default: it never expires. */
  expiresIn?: number | string | undefined;
}

export interface WatchLinkOptions extends CallOptions {
  /** Default: "main". */
  terminal?: string | undefined;
  /** Milliseconds, or text such as "2h", up to 30 days. Default: an hour. */
  expiresIn?: number | string | undefined;
}

/** Shares sessions. Only a session's owner or an admin may, and no method resumes it. */
export class Shares {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Lets `user` in, or replaces their share. A worker can use the session's secrets, and read its variables. */
  async add(session: SessionRef, user: string, options: ShareOptions = {}): Promise<NewShare> {
    const lifetimeSeconds = lifetimeSecondsOf(options.expiresIn, "share");
    await this.rpc.require("teams", options);
    const request = { session: refOf(session), user, readOnly: options.readOnly, lifetimeSeconds };
    const { share, isUnknownUser, secrets } = await this.rpc.callRetrying(method.shareSession, request, options);
    return { ...toShare(share), isUnknownUser, secrets };
  }

  /** Makes a link with which anyone can watch one terminal. It ends with this client's token at the latest. */
  async createLink(session: SessionRef, options: WatchLinkOptions = {}): Promise<WatchLink> {
    const lifetimeSeconds = lifetimeSecondsOf(options.expiresIn, "link");
    await this.rpc.require("teams", options);
    const request = { session: refOf(session), terminal: options.terminal, lifetimeSeconds };
    const { share, secret, publicUrl, ownUrl } = await this.rpc.call(method.createWatchLink, request, options);
    return { ...toShare(share), url: watchLink(publicUrl || (await this.rpc.pageUrl(options)) || ownUrl, secret) };
  }

  /** Returns the shares that have not expired, oldest first. */
  async list(session: SessionRef, options?: CallOptions): Promise<Share[]> {
    await this.rpc.require("teams", options);
    return (await this.rpc.callRetrying(method.listShares, { session: refOf(session) }, options)).shares.map(toShare);
  }

  /** Shuts out a user, or the link with this id, and ends their open streams. */
  async remove(session: SessionRef, who: string, options?: CallOptions): Promise<void> {
    await this.rpc.require("teams", options);
    await this.rpc.call(method.unshareSession, { session: refOf(session), who }, options);
  }
}

function toShare(message: ShareMessage | undefined): Share {
  if (!message) throw new NetclodeError("internal", "The control plane's answer holds no share.");
  const { kind, user, tokenId, readOnly, terminal, createdAt, expiresAt } = message;
  return {
    kind: kind as Share["kind"],
    user: user || null,
    id: tokenId || null,
    readOnly,
    terminal: terminal || null,
    createdAt: isoTime(createdAt) ?? "",
    expiresAt: isoTime(expiresAt),
  };
}
