// Gives back most of the memory of a terminal whose shell has ended. It can still be peeked at and reconnected to.
import { KIB, MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import type { OutputLog } from "./output/output-log.js";
import type { Screen } from "./screen/screen.js";
import { drawScreens } from "./screen/snapshot.js";
import type { Client, ClientRegistry } from "./viewers/client-registry.js";

/** Leaves a viewer whose connection has just broken the time to come back. */
const DELAY_MS = 10_000;
/** A viewer that has missed no more than this still gets an exact replay. Any other gets a snapshot. */
const KEPT_LOG_BYTES = 64 * KIB;
const MUCH_OUTPUT_BYTES = 512 * KIB;

/** What the shrinkers of an agent's terminals share. */
export interface SharedHeap {
  /** Shrinking takes a few MiB for a moment, which malloc would keep many times over if all terminals did so at once. */
  oneAtATime(work: () => Promise<void>): Promise<void>;
  /** Called when a terminal that printed enough to have made the heap grow has first been shrunk. */
  trim(): Promise<void>;
}

export class Shrinker {
  private hasEnded = false;
  private hasShrunk = false;
  private isClosed = false;
  /** The clients that have lost their connection. The set is weak, since the registry forgets the oldest. */
  private readonly lost = new WeakSet<Client>();
  private lostCount = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly log: OutputLog,
    private readonly screen: Screen,
    private readonly clients: ClientRegistry,
    private readonly heap: SharedHeap,
  ) {}

  noteEnd(): void {
    this.hasEnded = true;
    this.schedule();
  }

  /** The user has closed the terminal or replaced it. Its log is then not kept for clients that may come back. */
  noteClosed(): void {
    this.isClosed = true;
    this.schedule();
  }

  /** A peek has woken the screen. */
  notePeek(): void {
    this.schedule();
  }

  noteAttach(client: Client): void {
    if (this.lost.delete(client)) this.lostCount--;
  }

  noteLeave(client: Client, how: "detached" | "lost"): void {
    if (how === "lost") {
      this.lost.add(client);
      this.lostCount++;
    }
    this.schedule();
  }

  private schedule(): void {
    if (!this.hasEnded) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.heap.oneAtATime(() => this.shrink()), DELAY_MS).unref();
  }

  private async shrink(): Promise<void> {
    // After this, the screen needs the log no more.
    await this.screen.hibernate(await this.screen.inspect((emulator) => drawScreens(emulator, MAX_SCROLLBACK_LINES)));
    const isAwaited = this.clients.attached.length > 0 || (this.lostCount > 0 && !this.isClosed);
    if (!isAwaited) this.log.shrink(KEPT_LOG_BYTES);
    // The next terminal waits for this, so that it reuses the buffers that this one is done with.
    if (!this.hasShrunk && this.log.end > MUCH_OUTPUT_BYTES) await this.heap.trim();
    this.hasShrunk = true;
  }
}
