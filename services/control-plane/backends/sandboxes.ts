// What the control plane needs from the place where sandboxes run. It keeps no state of its own besides.

/** Zero in any field stands for "no limit" in a stored size, and for "the default" in a request. */
export interface Size {
  cpus: number;
  memoryBytes: number;
  diskBytes: number;
}

/** May hold secrets: never log or list it. */
export interface Setup {
  repos: string[];
  env: Record<string, string>;
}

export type AgentAddress = { host: string; port: number } | { path: string };

/** Derived from what the backend observes. Each `reason` is a sentence for the user, or "". */
export type SandboxState =
  | { kind: "starting"; reason: string }
  | {
      kind: "running";
      /** Where to dial. The agent may not be listening yet. */
      address: AgentAddress;
      /** Differs for each start of the agent. */
      boot: string;
      /** Whether `markPrepared` has been called for this boot. */
      isPrepared: boolean;
      /** The warning given to `markPrepared`, or why the previous agent died. */
      reason: string;
    }
  | { kind: "pausing"; reason?: string }
  | { kind: "paused"; reason: string }
  | { kind: "failed"; reason: string };

export interface Sandbox {
  /** Lower-case letters and digits, chosen by the backend. */
  id: string;
  name: string;
  owner: string;
  /** From `NewSandbox`, so that a retry is not counted against a limit. */
  requestId: string;
  createdAt: Date;
  size: Size;
  isolated: boolean;
  sharesHostNetwork: boolean;
  keepAwakeUntil: Date | undefined;
  /** When `markUsed` or `markPrepared` was last called, as far as is known. */
  usedAt: Date | undefined;
  /** Changes with every write, for `PauseOptions.ifVersion`. */
  version: string;
  state: SandboxState;
}

export interface NewSandbox {
  /** The same owner and request id always give the same sandbox, whatever else differs. 32 hex digits. */
  requestId: string;
  owner: string;
  name: string;
  size: Size;
  setup: Setup;
  /** The caller has checked this against memory. A backend with replicas makes it hold among them. Zero is no limit. */
  maxPerOwner: number;
}

export interface PauseOptions {
  /** Shown as the paused session's reason. */
  reason?: string;
  /** Fail with "conflict" if the sandbox has changed since this version. Every automatic pause sets it. */
  ifVersion?: string;
}

export interface RemoveOptions {
  /** Fail with "conflict" unless the sandbox is known never to have been prepared, and so to hold nobody's work. */
  onlyIfNeverReady?: boolean;
}

/**
 * Every write can be repeated, fails with "session-not-found" for an unknown id, and is visible to this
 * replica's reads when it returns.
 */
export interface Backend {
  readonly credentials: CredentialStore;

  /** Fails with "already-exists" when the owner has another sandbox of that name, in any letter case. */
  create(request: NewSandbox): Promise<Sandbox>;
  /** From memory, so it may lack what another replica did just now. */
  list(): Sandbox[];
  /** From memory. */
  get(id: string): Sandbox | undefined;
  /**
   * Looks past memory for the sandbox with this id, or else the owner's with this name, and brings memory up
   * to date. For a miss, and for when an agent does not answer.
   */
  refresh(idOrName: string, owner: string): Promise<Sandbox | undefined>;
  /** Calls `listener` with the id of each sandbox that appears, changes or goes. The result unsubscribes. */
  watch(listener: (id: string) => void): () => void;

  readSetup(id: string): Promise<Setup>;
  /** Records that the agent of this boot has its setup, which makes the session ready. Ignores an old boot. */
  markPrepared(id: string, boot: string, warning: string): Promise<void>;
  /** Returns once the state has left "paused" and "pausing". The agent may still be starting. */
  resume(id: string): Promise<void>;
  /** Returns once the state is "pausing" or "paused". The shells get to save their history. */
  pause(id: string, options?: PauseOptions): Promise<void>;
  keepAwake(id: string, until: Date): Promise<void>;
  /** Sets `usedAt` to now, which also changes the version. */
  markUsed(id: string): Promise<void>;
  /** Works from every state, and frees the name. */
  remove(id: string, options?: RemoveOptions): Promise<void>;

  /** Runs `duty` whenever this replica is the one that does automatic work. Its signal aborts when that ends. */
  lead(duty: (signal: AbortSignal) => void): void;
  /** Stops watching and leading. Sandboxes keep running. */
  close(): Promise<void>;
}

/** Plain JSON, so that a backend can store it as it is. Times are milliseconds since the epoch. */
export interface TokenRecord {
  /** Lower-case letters and digits. */
  id: string;
  /** SHA-256 of the whole token, in hex. */
  hash: string;
  /** A sign-in code is good only for getting a browser token. */
  kind: "token" | "sign-in-code";
  user: string;
  admin: boolean;
  createdAt: number;
  expiresAt?: number | undefined;
  /** On a browser's token and a link: the root of its family. It is all that the first release knows of it. */
  parentId?: string | undefined;
  /** The browsers between that root and this token, in order. The last one made its link. */
  madeBy?: string[] | undefined;
}

export interface CredentialStore {
  /** Made at the first start, and the same on every replica. Agents' keys derive from it. */
  readonly masterKey: Uint8Array;

  /** Stores `candidate` readably, for the operator, unless there is a first token already. Returns the stored one. */
  keepFirstToken(candidate: string): Promise<string>;
  /** Forgets the readable first token, so that the next `keepFirstToken` replaces it. */
  dropFirstToken(): Promise<void>;

  /** From memory. */
  listTokens(): TokenRecord[];
  /** From memory, and from the source on a miss. */
  findToken(id: string): Promise<TokenRecord | undefined>;
  /** Adding the same id again is no error. */
  addToken(record: TokenRecord): Promise<void>;
  /** Of all who remove one token at once, on any replica, exactly one gets true. */
  removeToken(id: string): Promise<boolean>;
  /** Calls `listener` with the id of each token that any replica removes. The result unsubscribes. */
  watchRemovals(listener: (id: string) => void): () => void;
}
