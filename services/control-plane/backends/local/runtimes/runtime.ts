// A runtime is one way to confine the agent of a local session.
import type { ProcessIdentity } from "#lib/host/process-identity.js";
import type { AgentRecord, SessionFolder } from "../session-folder.js";

export interface AgentStart {
  folder: SessionFolder;
  hostname: string;
  /** The Unix socket on which the agent is to be reached. */
  socketPath: string;
  key: Buffer;
  /** If it is set, the sandbox must have no other way out. A runtime that cannot see to that must fail. */
  fence?: LocalFence | undefined;
}

export interface LocalFence {
  /** Has the session's socket to the gateway. The socket is made anew whenever the gateway starts. */
  socketFolder: string;
  /** The certificate of the gateway's authority, in PEM. */
  certificate: string;
}

export interface StartedAgent {
  record: AgentRecord;
  /** Resolves with how it ended, such as "exited with code 1". */
  exited: Promise<string>;
  /** The last error that it has logged. */
  lastError(): string;
}

/** The folders that a copier works on, as real paths. */
export interface CopierFolders {
  writable: string[];
  readOnly: string[];
}

export interface Runtime {
  /** Whether the user's files and processes on this machine are out of the session's reach. */
  readonly isolates: boolean;
  /** Why this runtime cannot start an agent on this machine, or undefined when it can. */
  whyUnavailable(): Promise<string | undefined>;
  /** The agent outlives the control plane. A start that fails may leave processes behind, for the caller to end. */
  startAgent(start: AgentStart): Promise<StartedAgent>;
  /** Ends with the copier's program, so that flags can follow. The copier must die with the control plane. */
  copierCommand(folders: CopierFolders): string[];
  /** The session's processes that would survive the agent's end, and so must be killed one by one. */
  findSurvivingProcesses(folder: SessionFolder, agent?: ProcessIdentity): Promise<ProcessIdentity[]>;
}
