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
  /** False for a terminal from before a pause. Its shell starts when its tab is first shown. */
  isStarted: boolean;
}

export class TerminalTabs {
  readonly all = signal<Tab[]>([]);
  readonly active = signal<string | undefined>(undefined);
  readonly hasLoaded = signal(false);
  private busyNames: string[] = [];
  /** Lists are numbered, so that a slow answer cannot undo a newer one. */
  private listsAsked = 0;
  private newestList = 0;

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly wanted: string | undefined,
  ) {}

  /** Gives a tab to each terminal that has an activity, and keeps that tab for as long as the activity lasts. */
  setBusyTerminals(names: string[]): void {
    this.busyNames = names;
  }

  /** Picks up the terminals that others have started or ended. The first time, it also chooses one to show. */
  async refresh(abort: AbortSignal): Promise<void> {
    this.listsAsked++;
    const turn = this.listsAsked;
    // If the list cannot be had, the page goes on without it. The attachment will say what is wrong, and it recovers
    // from a stalled connection.
    const listed = await this.list().catch(() => undefined);
    if (abort.aborted || turn < this.newestList) return;
    this.newestList = turn;
    const known = listed ?? this.all.value;
    const existing = new Map(known.map(({ name, isStarted }) => [name, isStarted]));
    for (const name of this.busyNames) {
      if (!existing.has(name)) existing.set(name, true);
    }
    const kept = this.all.value
      .filter(({ name, isOpened }) => isOpened || existing.has(name))
      .map((tab) => ({ ...tab, isStarted: tab.isOpened || existing.get(tab.name) === true }));
    const added = [...existing]
      .filter(([name]) => !kept.some((tab) => tab.name === name))
      .map(([name, isStarted]) => ({ name, isStarted, isOpened: false }));
    batch(() => {
      this.all.value = [...kept, ...added];
      if (this.hasLoaded.value) return;
      this.hasLoaded.value = true;
      this.show(this.active.value ?? this.wanted ?? usualName(added));
    });
  }

  show(name: string, cwd?: string): void {
    const all = this.all.value;
    batch(() => {
      this.all.value = all.some((tab) => tab.name === name)
        ? all.map((tab) => (tab.name === name ? { ...tab, isOpened: true, isStarted: true } : tab))
        : [...all, { name, cwd, isOpened: true, isStarted: true }];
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

  /** Ends the terminal's process tree, or forgets one that is not started, and drops its tab. */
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
      // Showing a terminal that is not started would start it, which the user has not asked for.
      const isStarted = (tab: Tab): boolean => tab.isStarted;
      const neighbour = this.all.value.slice(0, index).findLast(isStarted) ?? this.all.value.find(isStarted);
      this.active.value = undefined;
      if (neighbour) this.show(neighbour.name);
    });
  }

  private async list(): Promise<Pick<Tab, "name" | "isStarted">[]> {
    const { terminals } = this.client;
    const signal = AbortSignal.timeout(DEAD_CONNECTION_MS);
    const listed = await terminals.list(this.sessionId, { all: true, signal }).catch((error: unknown) => {
      // What is too old to bring terminals back still has running ones.
      if (!hasReason(error, "unsupported")) throw error;
      return terminals.list(this.sessionId, { signal });
    });
    return listed.map(({ name, started }) => ({ name, isStarted: started }));
  }
}

/** The terminal to show when none was asked for. A running one is better than one that would have to be started. */
function usualName(tabs: Tab[]): string {
  const started = tabs.filter(({ isStarted }) => isStarted);
  const names = (started.length > 0 ? started : tabs).map(({ name }) => name);
  return names.includes(DEFAULT_TERMINAL) ? DEFAULT_TERMINAL : (names[0] ?? DEFAULT_TERMINAL);
}
