// Decides whether a local session runs under bubblewrap. One that was isolated never loses that by accident.
import { NetclodeError } from "../../../../../lib/base/errors.js";
import type { Logger } from "../../../../../lib/host/logger.js";
import { whyNoBubblewrap } from "./bubblewrap-options.js";

/** The values of NETCLODE_ISOLATION. */
export type IsolationMode = "auto" | "required" | "off";

export class Isolation {
  /** Only success is remembered, so that installing bubblewrap needs no restart. */
  private hasWorked = false;

  constructor(
    readonly mode: IsolationMode,
    private readonly log: Logger,
  ) {}

  async appliesToNewSession(): Promise<boolean> {
    return this.mode === "required" || (this.mode === "auto" && (await this.obstacle()) === undefined);
  }

  /** Whether the session's next agent runs under bubblewrap. Throws where it must and cannot. */
  async decide(name: string, wasIsolated: boolean): Promise<boolean> {
    if (this.mode === "off") return false;
    const obstacle = await this.obstacle();
    if (obstacle === undefined) return true;
    if (this.mode === "required") {
      throw new NetclodeError("failed", `NETCLODE_ISOLATION is "required", but no sandbox can be made: ${obstacle}.`);
    }
    if (wasIsolated) {
      throw new NetclodeError(
        "failed",
        `It is an isolated session, but no sandbox can be made: ${obstacle}. Get bubblewrap working, and resume it. Or, to let its programs reach all your files, run \`netclode server stop\` and then \`NETCLODE_ISOLATION=off netclode sessions resume ${name}\`. That setting holds for every session, until the next \`netclode server stop\`.`,
      );
    }
    this.log.warn({ reason: obstacle }, "session is not isolated");
    return false;
  }

  /** Call when a sandbox has failed to start. Throws as `decide` does if bubblewrap has stopped working. */
  async checkAgain(name: string): Promise<void> {
    this.hasWorked = false;
    await this.decide(name, true);
  }

  private async obstacle(): Promise<string | undefined> {
    const obstacle = this.hasWorked ? undefined : await whyNoBubblewrap();
    this.hasWorked = obstacle === undefined;
    return obstacle?.replace(/\.$/, "");
  }
}
