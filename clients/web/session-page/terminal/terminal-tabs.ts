// Which terminals a session's page has tabs for, and which one it shows.
import { batch, signal } from "@preact/signals";
import type { Client } from "#clients/sdk/index.js";
import { hasReason } from "#lib/base/errors.js";
import { DEAD_CONNECTION_MS, DEFAULT_TERMINAL } from "#proto/limits.js";

export interface Tab {
  name: string;
  /** Where its shell starts, if it has none. */
  cwd?: string | undefined;
  /** False until it is first shown: only then does the page attach. */
  isOpened: boolean;
}

export class TerminalTabs {
  readonly all = signal<Tab[]>([]);
  readonly active = signal<string | undefined>(undefined);
  readonly hasLoaded = signal(false);

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly wanted: string | undefined,
  ) {}

  /** Picks up the terminals that others have started or ended. The first time, it also chooses one to show. */
  async refresh(abort: AbortSignal): Promise<void> {
    // If the list cannot be had, the page goes on without it. The attachment will say what is wrong, and it recovers
    // from a stalled connection.
    const options = { signal: AbortSignal.timeout(DEAD_CONNECTION_MS) };
    const listed = await this.client.terminals.list(this.sessionId, options).catch(() => undefined);
    if (abort.aborted) return;
    const running = (listed ?? this.all.value).map(({ name }) => name);
    const kept = this.all.value.filter(({ name, isOpened }) => isOpened || running.includes(name));
    const added = running.filter((name) => !kept.some((tab) => tab.name === name));
    batch(() => {
      this.all.value = [...kept, ...added.map((name) => ({ name, isOpened: false }))];
      if (this.hasLoaded.value) return;
      this.hasLoaded.value = true;
      const usual = running.includes(DEFAULT_TERMINAL) ? DEFAULT_TERMINAL : (running[0] ?? DEFAULT_TERMINAL);
      this.show(this.active.value ?? this.wanted ?? usual);
    });
  }

  show(name: string, cwd?: string): void {
    const all = this.all.value;
    batch(() => {
      this.all.value = all.some((tab) => tab.name === name)
        ? all.map((tab) => (tab.name === name ? { ...tab, isOpened: true } : tab))
        : [...all, { name, cwd, isOpened: true }];
      this.active.value = name;
    });
  }

  /** Returns a valid terminal name that no tab has, as close to `preferred` as possible. */
  freeName(preferred: string): string {
    const valid = preferred.replace(/[^\p{L}\p{M}\p{N}._ -]+/gu, "-").replace(/^[^\p{L}\p{N}]+/u, "");
    const base = [...valid].slice(0, 40).join("") || "shell";
    let name = base;
    let count = 1;
    while (this.all.value.some((tab) => tab.name === name)) {
      count++;
      name = `${base}-${count}`;
    }
    return name;
  }

  /**
   * Starts a new shell in a folder of the workspace, named after the folder. The tabs are refreshed first, in case
   * someone else has just opened a terminal of that name.
   */
  async openIn(folder: string, abort: AbortSignal): Promise<void> {
    await this.refresh(abort);
    // The prefix keeps a folder named "~" from meaning the home.
    this.show(this.freeName(folder.split("/").at(-1) || "workspace"), `./${folder}`);
  }

  /** Ends the terminal's process tree, and drops its tab. */
  async close(name: string): Promise<void> {
    await this.client.terminals.close(this.sessionId, { terminal: name }).catch((error: unknown) => {
      if (!hasReason(error, "not-found", "invalid")) throw error;
    });
    this.drop(name);
  }

  drop(name: string): void {
    const index = this.all.value.findIndex((tab) => tab.name === name);
    batch(() => {
      this.all.value = this.all.value.filter((tab) => tab.name !== name);
      if (this.active.value !== name) return;
      const neighbour = this.all.value[Math.max(0, index - 1)];
      this.active.value = undefined;
      if (neighbour) this.show(neighbour.name);
    });
  }
}
