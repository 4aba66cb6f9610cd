// Whether anyone or anything is using the sandbox. It looks only when asked, so an idle agent runs no timer.
import { listProcesses, type ProcessEntry, processesWithHome } from "../processes/process-table.js";

const SHELLS = new Set(["bash", "sh", "dash", "zsh", "fish"]);
/** These only serve other processes, which count for themselves. A running container has a shim. */
const HELPERS = new Set(["sudo", "su", "dockerd", "containerd"]);

export class Activity {
  private openCalls = 0;
  private lastUsedAt = Date.now();
  private hadWork = false;

  /** `sharedHome` is set where the sandbox sees the host's processes too. */
  constructor(
    private readonly lastOutputAt: () => number,
    private readonly sharedHome: string | undefined,
  ) {}

  /** Counts the sandbox as in use until `call` has ended. */
  async during<Result>(call: Promise<Result>): Promise<Result> {
    this.openCalls++;
    try {
      return await call;
    } finally {
      this.openCalls--;
      this.lastUsedAt = Date.now();
    }
  }

  idleMs(): number {
    const hasWork = this.userProcesses().some(isWork);
    // Work that was seen last time may have ended only a moment ago.
    if (this.openCalls > 0 || hasWork || this.hadWork) this.lastUsedAt = Date.now();
    this.hadWork = hasWork;
    return Math.max(0, Date.now() - Math.max(this.lastUsedAt, this.lastOutputAt()));
  }

  private userProcesses(): ProcessEntry[] {
    if (this.sharedHome) return processesWithHome(this.sharedHome);
    const others = new Map(listProcesses().map((entry) => [entry.pid, entry]));
    for (let own = others.get(process.pid); own; own = others.get(own.parent)) others.delete(own.pid);
    others.delete(1);
    return [...others.values()];
  }
}

function isWork({ name, isSleeping, hasTerminal }: ProcessEntry): boolean {
  return !HELPERS.has(name) && !(SHELLS.has(name) && isSleeping && hasTerminal);
}
