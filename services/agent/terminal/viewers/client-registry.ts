// Who is attached to a terminal, and what is remembered of each client between its streams.
import { NetclodeError } from "../../../../lib/base/errors.js";
import { OpenQueries } from "../queries/pending-queries.js";
import type { WindowSize } from "../size.js";
import type { Viewer } from "./viewer.js";

const MAX_VIEWERS = 32;
/** Past this, the clients that have been away longest are forgotten. */
const MAX_CLIENTS = 1024;

export interface Client {
  readonly id: string;
  readonly queries: OpenQueries;
  /** Input bytes taken from it, of which `inputWritten` have reached the PTY. */
  inputReceived: number;
  inputWritten: number;
  size: WindowSize;
  isReadOnly: boolean;
  answersQueries: boolean;
  /** True unless its terminal has reported otherwise. */
  hasFocus: boolean;
  /** The serial of the last size that it was sent. */
  lastSizeSent: number;
  /** Orders clients by when they last attached, typed or resized. Zero for never. */
  turn: number;
  /** Unset while it is away. */
  viewer: Viewer | undefined;
}

export type AttachedClient = Client & { viewer: Viewer };

export class Clients {
  /** Oldest first. */
  attached: readonly AttachedClient[] = [];
  private readonly byId = new Map<string, Client>();
  private turns = 0;

  /** The one whose window sizes the terminal, and whose terminal answers queries. */
  get active(): AttachedClient | undefined {
    let active: AttachedClient | undefined;
    for (const client of this.attached) if (!client.isReadOnly && client.turn >= (active?.turn ?? 0)) active = client;
    return active;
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
    const fresh = {
      inputReceived: 0,
      inputWritten: 0,
      isReadOnly: true,
      answersQueries: false,
      hasFocus: true,
      lastSizeSent: 0,
      turn: 0,
      viewer: undefined,
    };
    const client = known ?? { id, size, queries: new OpenQueries(), ...fresh };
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
    this.attached = this.attached.filter((other) => other !== client).concat(viewer ? [client as AttachedClient] : []);
  }

  activate(client: Client): void {
    client.turn = ++this.turns;
  }

  forget(client: Client): void {
    this.byId.delete(client.id);
  }
}
