// Chooses the runtime of a local session. A session that was isolated never loses that by accident.
import { NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import { BUBBLEWRAP } from "./bubblewrap.js";
import type { Runtime } from "./runtime.js";
import { UNCONFINED } from "./unconfined.js";

/** The values of NETCLODE_ISOLATION. */
export type IsolationMode = "auto" | "required" | "off";

/** The runtime that a session's files mean by their field `isolated`. */
export function storedRuntime(isolated: boolean): Runtime {
  return isolated ? BUBBLEWRAP : UNCONFINED;
}

export class RuntimeChooser {
  /** Only success is remembered, so that installing bubblewrap needs no restart. */
  private hasBubblewrapWorked = false;

  constructor(
    readonly mode: IsolationMode,
    private readonly log: Logger,
  ) {}

  async forNewSession(): Promise<Runtime> {
    if (this.mode === "off") return UNCONFINED;
    if (this.mode === "required") return BUBBLEWRAP;
    return (await this.whyNoBubblewrap()) === undefined ? BUBBLEWRAP : UNCONFINED;
  }

  /** Only bubblewrap can take a session's network away, so this throws if that cannot be used. */
  async forFencedSession(): Promise<Runtime> {
    const cause = this.mode === "off" ? 'NETCLODE_ISOLATION is "off"' : await this.whyNoBubblewrap();
    if (cause === undefined) return BUBBLEWRAP;
    throw new NetclodeError(
      "failed",
      `A session with network rules or secrets needs isolation, and there is none: ${cause}. Without it, a program could get past the gateway, and read the secrets. Use Linux with bubblewrap, or a cluster.`,
    );
  }

  /** The runtime for the next agent of session `name`. Throws if that must be isolated and cannot be. */
  async forNextStart(name: string, previous: Runtime): Promise<Runtime> {
    if (this.mode === "off") return UNCONFINED;
    const cause = await this.whyNoBubblewrap();
    if (cause === undefined) return BUBBLEWRAP;
    if (this.mode === "required") {
      throw new NetclodeError("failed", `NETCLODE_ISOLATION is "required", but no sandbox can be made: ${cause}.`);
    }
    if (previous.isolates) {
      throw new NetclodeError(
        "failed",
        `It is an isolated session, but no sandbox can be made: ${cause}. Get bubblewrap working, and resume it. Or, to let its programs reach all your files, run \`netclode server stop\` and then \`NETCLODE_ISOLATION=off netclode sessions resume ${name}\`. That setting holds for every session, until the next \`netclode server stop\`.`,
      );
    }
    this.log.warn({ reason: cause }, "session is not isolated");
    return UNCONFINED;
  }

  /** Call it when an agent has failed to start. If that is because its runtime has stopped working, it says so. */
  async explainFailedStart(name: string, runtime: Runtime): Promise<NetclodeError | undefined> {
    if (!runtime.isolates) return undefined;
    this.hasBubblewrapWorked = false;
    try {
      await this.forNextStart(name, runtime);
      return undefined;
    } catch (error) {
      return NetclodeError.from(error);
    }
  }

  private async whyNoBubblewrap(): Promise<string | undefined> {
    if (this.hasBubblewrapWorked) return undefined;
    const cause = await BUBBLEWRAP.whyUnavailable();
    this.hasBubblewrapWorked = cause === undefined;
    return cause?.replace(/\.$/, "");
  }
}
