// Who is attached to a terminal, and what is remembered of each client between its streams.
import { NetclodeError } from "#lib/base/errors.js";
import { PendingQueries } from "../queries/pending-queries.js";
import type { WindowSize } from "../size.js";
import { presenceOf } from "./presence.js";
import type { Viewer, ViewerClient } from "./viewer.js";

const MAX_VIEWERS = 32;
/** Past this, the clients that have been away longest are forgotten. */
const MAX_CLIENTS = 1024;

export interface Client extends ViewerClient {
  readonly id: string;
  user: string;
  /** How many bytes of input it has sent. Of those, `inputWritten` have reached the PTY. */
  inputReceived: number;
  inputWritten: number;
  size: WindowSize;
  isReadOnly: boolean;
  /** Its user may only watch, and so must not be able to get in the way of those who work. */
  isWatcher: boolean;
  answersQueries: boolean;
  /** True unless it, or its terminal, has reported otherwise. */
  hasFocus: boolean;
  /** It tells its focus in frames of their own, so its terminal's reports are ignored. */
  tellsFocus: boolean;
  /** When its user last attached, typed, or gave it the focus. */
  lastLookAt: number;
  /** The client that attached, typed or resized last has the highest number. It is zero if it never has. */
  activeOrder: number;
  /** Unset while it is away. */
  viewer: Viewer | undefined;
}

export type AttachedClient = Client & { viewer: Viewer };

export class ClientRegistry {
  /** Oldest first. */
  attached: readonly AttachedClient[] = [];
  private readonly byId = new Map<string, Client>();
  private lastActiveOrder = 0;

  /** The client whose window sizes the terminal, and whose terminal answers queries. It is never a read-only one. */
  get active(): AttachedClient | undefined {
    let active: AttachedClient | undefined;
    for (const client of this.attached) {
      if (!client.isReadOnly && client.activeOrder >= (active?.activeOrder ?? 0)) active = client;
    }
    return active;
  }

  /** A read-only viewer does not count: it cannot report, and its user cannot answer the program. */
  get hasFocus(): boolean {
    return this.attached.some(isLooking);
  }

  /** The watcher that must go for someone who works to attach. Otherwise a link could lock the session's owner out. */
  displacedBy(id: string): Client | undefined {
    if (this.byId.get(id)?.viewer || this.attached.length < MAX_VIEWERS) return undefined;
    return this.attached.findLast(({ isWatcher }) => isWatcher);
  }

  /** Finds the client, or starts to remember it. Throws when it would be one viewer too many. */
  admit(id: string, size: WindowSize): Client {
    const known = this.byId.get(id);
    if (!known?.viewer && this.attached.length >= MAX_VIEWERS) {
      throw new NetclodeError(
        "limit",
        `This terminal has ${MAX_VIEWERS} viewers, which is the limit. Detach one first.`,
      );
    }
    const client = known ?? newClient(id, size);
    // A Map keeps the order of insertion, so this moves the client to the end, where it is forgotten last.
    this.byId.delete(id);
    this.byId.set(id, client);
    for (const old of this.byId.values()) {
      if (this.byId.size <= MAX_CLIENTS) break;
      if (!old.viewer) this.byId.delete(old.id);
    }
    return client;
  }

  setViewer(client: Client, viewer: Viewer | undefined): void {
    client.viewer = viewer;
    const others = this.attached.filter((other) => other !== client);
    this.attached = viewer ? [...others, client as AttachedClient] : others;
  }

  /** Tells each viewer which other users are attached. */
  announce(): void {
    const present = presenceOf(this.attached);
    for (const { user, viewer } of this.attached) {
      if (!viewer.hasStopped) viewer.sink.others(present.filter((other) => other.user !== user));
    }
  }

  activate(client: Client): void {
    this.lastActiveOrder++;
    client.activeOrder = this.lastActiveOrder;
  }

  forget(client: Client): void {
    this.byId.delete(client.id);
  }
}

export function isLooking({ hasFocus, isReadOnly }: Client): boolean {
  return hasFocus && !isReadOnly;
}

function newClient(id: string, size: WindowSize): Client {
  return {
    id,
    user: "",
    size,
    queries: new PendingQueries(),
    inputReceived: 0,
    inputWritten: 0,
    isReadOnly: true,
    isWatcher: true,
    answersQueries: false,
    hasFocus: true,
    tellsFocus: false,
    lastLookAt: 0,
    lastSizeSent: 0,
    activeOrder: 0,
    viewer: undefined,
  };
}
