// The sandboxes of a backend. Each one is a session's home, together with the agent that runs on it until a pause.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { StoredRule } from "#lib/gateway/records.js";
import type { Rule } from "#lib/network/rules.js";
import type { ChosenImage, Images } from "./images.js";

/** Zero in any field stands for "no limit" in a stored size, and for "the default" in a request. */
export interface Size {
  cpus: number;
  memoryBytes: number;
  diskBytes: number;
}

/** What a session starts with. It may hold secrets, so never log or list it. */
export interface Setup {
  repos: string[];
  env: Record<string, string>;
  /** Only a fenced session has it. Later changes go to the session's policy, and not here. */
  fence?: Fence | undefined;
}

/** The network rules that a fenced session starts with, and the names of its secrets. */
export interface Fence {
  rules: Rule[];
  secrets: string[];
}

export const StoredFence: v.GenericSchema<unknown, Fence> = v.object({
  rules: v.array(StoredRule),
  secrets: v.array(v.string()),
});

export type VariablesChange = (env: Setup["env"]) => Setup["env"];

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
  | { kind: "paused"; reason: string; wakeAt?: Date | undefined }
  | { kind: "failed"; reason: string };

/** What a new session's home is to be copied from. */
export interface ForkSource {
  /** The source session's id. */
  id: string;
  /** Empty for the source's files as they are now. */
  snapshot: string;
}

export interface Sandbox {
  /** Lower-case letters and digits, chosen by the backend. */
  id: string;
  name: string;
  owner: string;
  /** From `NewSandbox`, so that a retry is not counted against a limit. */
  requestId: string;
  createdAt: Date;
  size: Size;
  /** Unset for the default one. */
  image?: ChosenImage | undefined;
  /** How it is confined, as `Session.runtime` in the API has it. */
  runtime: string;
  isolated: boolean;
  /** If it is not isolated, the cause, as far as that is known. */
  whyNotIsolated: string;
  sharesHostNetwork: boolean;
  /** Whether the gateway is its only way out. That is decided when it is made, and never changes. */
  fenced: boolean;
  keepAwakeUntil: Date | undefined;
  /** When `markUsed` or `markPrepared` was last called, as far as is known. */
  usedAt: Date | undefined;
  /** Changes with every write, for the `ifVersion` of a pause or a resume. */
  version: string;
  /**
   * Set from a fork's creation until `finishFork`. Meanwhile no agent starts, `resume` does nothing, and `pause` fails
   * with `stillForking`. The state is "starting", or after `failFork` "failed".
   */
  unfinishedFork?: ForkSource | undefined;
  state: SandboxState;
}

export type RunningSandbox = Sandbox & { state: Extract<SandboxState, { kind: "running" }> };

export function isRunning(sandbox: Sandbox | undefined): sandbox is RunningSandbox {
  return sandbox?.state.kind === "running";
}

/** Whether it would take a resume to get it running. */
export function isStopped({ state }: Sandbox): boolean {
  return state.kind !== "running" && state.kind !== "starting";
}

export interface NewSandbox {
  /** The same owner and request id always give the same sandbox, whatever else differs. 32 hex digits. */
  requestId: string;
  owner: string;
  name: string;
  size: Size;
  setup: Setup;
  /** Unset for the default one, which is all that a warm pool has. */
  image?: ChosenImage | undefined;
  /** Makes an unfinished fork, which never comes from a warm pool. */
  fork?: ForkSource | undefined;
  /**
   * How many sandboxes the owner may have, or zero for no limit. The caller has checked it against this replica's
   * memory. A backend with several replicas must also enforce it among them.
   */
  maxPerOwner: number;
}

export interface PauseOptions {
  /** Shown as the paused session's reason. A pause without it removes the reason, even from a paused session. */
  reason?: string;
  /** When the leader is to resume the session. A pause without it removes that time, even from a paused session. */
  wakeAt?: Date | undefined;
  /** Fail with "conflict" if the sandbox has changed since this version. Every automatic pause sets it. */
  ifVersion?: string;
}

export interface ResumeOptions {
  /** Fail with "conflict" if the sandbox has changed since this version. Every automatic resume sets it. */
  ifVersion?: string;
}

export interface RemoveOptions {
  /** Fail with "conflict" unless the sandbox is known never to have been prepared, and so to hold nobody's work. */
  onlyIfNeverReady?: boolean;
}

/** The error with which a backend refuses `onlyIfNeverReady`. */
export function mayHoldWork(name: string): NetclodeError {
  return new NetclodeError("conflict", `Session ${name} may have been used, and may hold work.`);
}

/** The error with which a backend refuses to pause an unfinished fork. */
export function stillForking(name: string): NetclodeError {
  return new NetclodeError("conflict", `Session ${name} is a fork whose files have yet to be copied.`);
}

/**
 * Every write can be repeated, fails with "session-not-found" for an unknown id, and is visible to this
 * replica's reads when it returns.
 */
export interface Sandboxes {
  /** True if new sandboxes have no limits, so that the size in a request does nothing. */
  readonly ignoresSizes: boolean;
  /** True if sandboxes share one disk, so that at least that part of a size does nothing. */
  readonly ignoresDisk: boolean;
  readonly images: Images;
  /** Fails with "already-exists" when the owner has another sandbox of that name, in any letter case. */
  create(request: NewSandbox): Promise<Sandbox>;
  /** From memory, so it may lack what another replica did just now. */
  list(): Sandbox[];
  /** From memory. */
  get(id: string): Sandbox | undefined;
  /**
   * Asks the storage, not memory, for the sandbox with this id, or else for the owner's with this name, and brings
   * memory up to date. Call it when memory has no such sandbox, or when an agent does not answer.
   */
  refresh(idOrName: string, owner: string): Promise<Sandbox | undefined>;
  /** Calls `listener` with the id of each sandbox that appears, changes or goes. The result unsubscribes. */
  watch(listener: (id: string) => void): () => void;

  /** The secret with which the control plane and this sandbox's agent prove themselves to each other. */
  agentKey(id: string): Buffer;
  /** Asks the storage, so it has every change that any replica has finished. */
  readSetup(id: string): Promise<Setup>;
  /** Stores what `change` makes of the setup's variables. If another write comes between, `change` is called again. */
  changeVariables(id: string, change: VariablesChange): Promise<void>;
  /** Empties the rules of the setup's fence, which the session's policy has taken over. */
  forgetFirstRules(id: string): Promise<void>;
  /** Records that the agent of this boot has its setup, which makes the session ready. Ignores an old boot. */
  markPrepared(id: string, boot: string, warning: string): Promise<void>;
  /** Records that a fork's home is complete, and starts its agent. Does nothing unless the fork is unfinished. */
  finishFork(id: string): Promise<void>;
  /**
   * Records why a fork's home cannot be made. Does nothing unless the fork is unfinished. A backend may forget this
   * when it closes, and the copy is then tried again.
   */
  failFork(id: string, reason: string): Promise<void>;
  /** Returns once the state has left "paused" and "pausing". The agent may still be starting. */
  resume(id: string, options?: ResumeOptions): Promise<void>;
  /** Returns once the state is "pausing" or "paused". The shells get to save their history. */
  pause(id: string, options?: PauseOptions): Promise<void>;
  keepAwake(id: string, until: Date): Promise<void>;
  /** Sets `usedAt` to now, which also changes the version. */
  markUsed(id: string): Promise<void>;
  /** Works from every state, and frees the name. */
  remove(id: string, options?: RemoveOptions): Promise<void>;
}
