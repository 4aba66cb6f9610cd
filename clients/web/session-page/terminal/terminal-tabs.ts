// Which terminals a session's page has tabs for, and which one it shows.
import { batch, signal } from "@preact/signals";
import { hasReason } from "../../../../lib/base/errors.js";
import { DEAD_LINK_MS, DEFAULT_TERMINAL } from "../../../../proto/limits.js";
import type { Client } from "../../../sdk/index.js";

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
    // The page goes on without the list: attaching says what is wrong, and outlasts a link that has stalled.
    const patience = { signal: AbortSignal.timeout(DEAD_LINK_MS) };
    const listed = await this.client.terminals.list(this.sessionId, patience).catch(() => undefined);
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

  /** A name that no tab has, as close to `wish` as a terminal's name may be. */
  freeName(wish: string): string {
    const words = wish.replace(/[^\p{L}\p{M}\p{N}._ -]+/gu, "-").replace(/^[^\p{L}\p{N}]+/u, "");
    const base = [...words].slice(0, 40).join("") || "shell";
    let name = base;
    for (let count = 2; this.all.value.some((tab) => tab.name === name); count++) name = `${base}-${count}`;
    return name;
  }

  /** Starts a new shell in a folder of the workspace, even if someone has just taken the folder's name. */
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
