// Finds, starts and stops the control plane on this machine.
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, renameSync, rmSync, statfsSync, statSync } from "node:fs";
import { messageOf, NetclodeError } from "../../../proto/errors.js";
import { MIB } from "../../../proto/limits.js";
import { ALREADY_RUNNING_EXIT_CODE, LocalFiles, type ServerFile } from "../../../proto/node/local-files.js";
import { packagePath } from "../../../proto/node/package-path.js";
import { isAlive, signalProcess } from "../../../proto/node/process-identity.js";
import { printable } from "../../../proto/printable.js";
import { sleep } from "../../../proto/waiting.js";
import type { Endpoint } from "./endpoint.js";
import { userFolders } from "./folders.js";

const CHECK_MS = 5;
const START_TIMEOUT_MS = 60_000;
/** How long to wait for a server that another command is starting, before trying again oneself. */
const RIVAL_MS = 1_000;
const STOP_TIMEOUT_MS = 15_000;
const MAX_LOG_BYTES = 8 * MIB;

export class LocalServer {
  readonly files: LocalFiles;

  constructor(private readonly env: NodeJS.ProcessEnv) {
    this.files = new LocalFiles(userFolders(env).state);
  }

  status(): ServerFile | undefined {
    try {
      const server = JSON.parse(readFileSync(this.files.serverFile, "utf8")) as ServerFile;
      return isAlive(server) ? server : undefined;
    } catch {
      return undefined;
    }
  }

  /** Starts it on first use. A reconnect restarts one that has died, but not one that was stopped on purpose. */
  endpoint(token: string | undefined): Endpoint {
    let isFirstUse = true;
    return {
      label: "the local control plane",
      advice: "See `netclode server logs`.",
      upgradeAdvice: "Run `netclode server stop`, and then try again. Sessions keep running.",
      locate: async () => {
        if (!isFirstUse && !existsSync(this.files.serverFile)) {
          throw new NetclodeError("unavailable", "The local control plane was stopped. Run `netclode server start`.");
        }
        await this.start();
        isFirstUse = false;
        const adminToken = (): string => readFileSync(this.files.adminTokenFile, "utf8").trim();
        return { url: "http://localhost", socketPath: this.files.socket, token: token ?? adminToken() };
      },
      close: () => {},
    };
  }

  /** Starts it in the background unless it is running. Of several commands that do so at once, one wins. */
  async start(listen?: string): Promise<ServerFile> {
    this.prepare();
    // A cleaner of /tmp can take the socket from under a running server.
    if (this.status() && !existsSync(this.files.socket)) await this.stop();
    const deadline = Date.now() + START_TIMEOUT_MS;
    let child: ChildProcess | undefined;
    let spawnAt = 0;
    for (let server = this.status(); ; server = this.status()) {
      if (server) {
        // One that lost the race must not outlive it, and then start after a `stop`.
        if (child?.pid !== server.pid) child?.kill("SIGKILL");
        return server;
      }
      if (child?.exitCode === ALREADY_RUNNING_EXIT_CODE) [child, spawnAt] = [undefined, Date.now() + RIVAL_MS];
      const hasEnded = child && (child.exitCode !== null || child.signalCode !== null || child.pid === undefined);
      if (hasEnded || Date.now() > deadline) {
        child?.kill("SIGKILL");
        throw new NetclodeError("failed", `The local control plane did not start. ${this.whyNotStarted()}`);
      }
      if (Date.now() >= spawnAt) child ??= this.spawnInBackground(listen);
      await sleep(CHECK_MS);
    }
  }

  /** Runs it with its log on this process's stdout. */
  run(listen?: string): ChildProcess {
    this.prepare();
    return this.spawn(listen, "inherit", false);
  }

  /** Returns whether it was running. Sessions keep running. */
  async stop(): Promise<boolean> {
    const server = this.status();
    if (!server) {
      rmSync(this.files.serverFile, { force: true });
      return false;
    }
    signalProcess(server, "SIGTERM");
    for (const deadline = Date.now() + STOP_TIMEOUT_MS; isAlive(server); await sleep(CHECK_MS)) {
      if (Date.now() < deadline) continue;
      rmSync(this.files.serverFile, { force: true });
      signalProcess(server, "SIGKILL");
    }
    return true;
  }

  private prepare(): void {
    if (process.platform === "win32") {
      throw new NetclodeError(
        "unsupported",
        "Local sessions need Linux or macOS. Use WSL, or a cluster with `netclode login`.",
      );
    }
    try {
      this.files.prepare();
    } catch (error) {
      throw new NetclodeError("failed", `Cannot use ${this.files.stateDir} for local sessions: ${messageOf(error)}`);
    }
  }

  private spawnInBackground(listen: string | undefined): ChildProcess {
    const { logFile } = this.files;
    if ((statSync(logFile, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES)
      renameSync(logFile, `${logFile}.old`);
    const log = openSync(logFile, "a", 0o600);
    const child = this.spawn(listen, ["ignore", log, log], true).on("error", () => {});
    closeSync(log);
    child.unref();
    return child;
  }

  private spawn(listen: string | undefined, stdio: StdioOptions, detached: boolean): ChildProcess {
    const env = {
      ...this.env,
      NETCLODE_TOKEN: undefined,
      NETCLODE_BACKEND: "local",
      // Settings are trimmed, and a folder's name may end in a space.
      NETCLODE_STATE_DIR: `${this.files.stateDir}/`,
      NETCLODE_LISTEN: listen ?? this.env.NETCLODE_LISTEN,
    };
    return spawn(process.execPath, [packagePath("dist/control-plane/main.js")], { env, stdio, detached });
  }

  private whyNotStarted(): string {
    const { stateDir, logFile } = this.files;
    if (statfsSync(stateDir).bavail === 0)
      return `The disk that holds ${stateDir} is full. Free some space and try again.`;
    try {
      const last = JSON.parse(readFileSync(logFile, "utf8").trim().split("\n").at(-1) ?? "") as {
        level: string;
        msg: string;
      };
      if (last.level === "fatal") return printable(last.msg);
    } catch {
      // It crashed without a word of its own.
    }
    return "See `netclode server logs`.";
  }
}
