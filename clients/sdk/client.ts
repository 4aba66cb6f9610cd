// The typed client of one control plane.

import { Audit } from "./audit.js";
import { ClusterChecks } from "./cluster-checks.js";
import { type ExecOptions, type ExecResult, exec } from "./exec.js";
import { stopExec } from "./exec-streams/resumable-stream.js";
import { Files } from "./files.js";
import { Jobs, throughControlPlane } from "./jobs.js";
import { Networks } from "./networks.js";
import { Notifications } from "./notifications.js";
import { Pictures } from "./pictures.js";
import { Ports } from "./ports.js";
import { Previews } from "./previews.js";
import { Projects } from "./projects.js";
import { Secrets } from "./secrets.js";
import type { SessionRef } from "./session.js";
import { Sessions } from "./sessions.js";
import { Shares } from "./shares.js";
import { SignOn } from "./sign-on.js";
import { Snapshots } from "./snapshots.js";
import { Terminals } from "./terminals.js";
import { Tokens } from "./tokens.js";
import { type CallOptions, Rpc, type WaitListener } from "./transport/rpc.js";
import type { Transport } from "./transport/transport.js";
import { Variables } from "./variables.js";
import { Workspace } from "./workspace.js";

/** A client of one control plane. Its methods fail with a NetclodeError, and take an abort `signal` as an option. */
export class Client {
  readonly sessions: Sessions;
  readonly terminals: Terminals;
  readonly files: Files;
  readonly pictures: Pictures;
  readonly ports: Ports;
  readonly previews: Previews;
  readonly projects: Projects;
  readonly jobs: Jobs;
  readonly snapshots: Snapshots;
  readonly env: Variables;
  readonly secrets: Secrets;
  readonly network: Networks;
  readonly tokens: Tokens;
  readonly shares: Shares;
  readonly audit: Audit;
  readonly signOn: SignOn;
  readonly notifications: Notifications;
  readonly workspace: Workspace;
  /** @internal */
  readonly clusterChecks: ClusterChecks;
  /** @internal */
  protected readonly rpc: Rpc;

  /** @internal */
  constructor(transport: Transport, onWait?: WaitListener) {
    const rpc = new Rpc(transport, onWait);
    this.rpc = rpc;
    this.sessions = new Sessions(rpc);
    this.terminals = new Terminals(rpc, this.sessions);
    this.files = new Files(rpc, this.sessions);
    this.pictures = new Pictures(rpc, this.sessions, this.terminals);
    this.ports = new Ports(rpc);
    this.previews = new Previews(rpc);
    this.jobs = new Jobs(rpc, throughControlPlane(rpc, this.sessions));
    this.snapshots = new Snapshots(rpc, this.sessions);
    this.projects = new Projects(rpc, this.sessions, this.snapshots);
    this.env = new Variables(rpc);
    this.secrets = new Secrets(rpc);
    this.network = new Networks(rpc);
    this.tokens = new Tokens(rpc);
    this.shares = new Shares(rpc);
    this.audit = new Audit(rpc);
    this.signOn = new SignOn(rpc);
    this.notifications = new Notifications(rpc);
    this.workspace = new Workspace(rpc);
    this.clusterChecks = new ClusterChecks(rpc);
  }

  /**
   * Runs a program without a terminal, and resumes the session first if it is paused. `argv` is the program and its
   * arguments, and no shell interprets them. The promise also resolves for a command that fails, so check `code`.
   * Aborting ends the command and every process that it started. A broken connection does not: see `reconnectFor`.
   */
  async exec(session: SessionRef, argv: string[], options: ExecOptions = {}): Promise<ExecResult> {
    // A time-out counts from the command's start, and must not include a resume. The caller's copy of the session may
    // say "ready" although it has been paused since, so with a time-out that copy is not trusted.
    const ready = options.timeout ? this.sessions.resume(session, options) : this.sessions.ready(session, options);
    return exec(this.rpc, await ready, argv, options);
  }

  /**
   * Ends a command by the id that its `onOpen` was given.
   *
   * @internal
   */
  stopExec(sessionId: string, id: string): Promise<void> {
    return stopExec(this.rpc, sessionId, id);
  }

  /**
   * Whether the control plane is this machine's own, reached through its Unix socket.
   *
   * @internal
   */
  async isLocal(options: CallOptions): Promise<boolean> {
    return (await this.rpc.pageUrl(options)) === "";
  }

  /** Closes the client's connections, which ends its commands, attachments and other streams. Sessions keep running. */
  close(): void {
    this.rpc.close();
  }
}
