// Kills a program in the middle of a snapshot, a restore or a fork, and checks that nothing is lost. The local and the
// cluster tests both run it.
//
// The seed settles the order of the cases, and how far into each the kill comes.
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, vi } from "vitest";
import { type Client, NetclodeError } from "#clients/sdk/node/index.js";
import { Deferred } from "#lib/base/waiting.js";
import { randomId } from "#lib/host/random-id.js";

/** More than one batch of a restore, so that a kill can come between two. */
const FILES = 600;
const POLL = { timeout: 90_000, interval: 200 };
const OPERATIONS = ["snapshot", "restore", "home", "fork"] as const;
/** The errors that a kill may cause. */
const REASONS = ["unavailable", "failed", "session-failed"];

/** Rewrites the files, and replaces a folder. Another folder stays as it is, and is large enough to be skipped. */
const CHANGE = `mark=$RANDOM$RANDOM; rm -rf only-*; mkdir -p files only-$mark; head -c 1000000 /dev/urandom >only-$mark/data
  for ((n = 0; n < ${FILES}; n++)); do echo $mark >files/$n; done
  [[ -d kept ]] || { mkdir kept; for n in {1..100}; do echo $n >kept/$n; done; }`;
const DIGEST = "{ find . | sort; find . -type f | sort | xargs cat; } | cksum";

export interface Victims {
  connect(): Client;
  /** By name: each kills one program at once, as a crash would. `id` is the session whose copier is at work. */
  kills: Record<string, (id: string) => Promise<unknown>>;
  /** The processes, files or objects that exist for any session. */
  remains(): Promise<string[]> | string[];
}

export interface KillOptions {
  /** How many of the pairs of an operation and a victim to run. Default: each pair once. */
  cases?: number;
}

/** KILL_SEED chooses another run, and KILL_CASES a longer one. Returns how each case ended. */
export async function killDuringCopies(victims: Victims, options: KillOptions = {}) {
  const seed = Number(process.env.KILL_SEED ?? 20261229);
  const names = Object.keys(victims.kills);
  const count = Number(process.env.KILL_CASES ?? options.cases ?? OPERATIONS.length * names.length);
  const [firstVictim, ...percents] = fc.sample(fc.noBias(fc.nat(100)), { seed, numRuns: count + 1 });
  const client = victims.connect();
  const { id } = await client.sessions.create({ name: "source" });

  const sh = async (script: string, session = id) => {
    const { code, stdout, stderr } = await client.exec(session, ["bash", "-c", script]);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  /** A program that was killed a moment ago may fail the first call after it. */
  const retried = <Result>(call: () => Promise<Result>) => vi.waitFor(call, POLL);
  const digest = (session = id) => retried(() => sh(DIGEST, session));
  const change = () => retried(() => sh(`${CHANGE}; ${DIGEST}`));
  /** By snapshot name: the digest that it must bring back. */
  const taken = new Map([["first", await change()]]);
  await client.snapshots.create(id, { name: "first" });

  /** Each calls `begun` when the work that a kill should hit begins, and returns its call and its check. */
  const operations = {
    snapshot(before: string, begun: (id: string) => void) {
      const name = randomId();
      const onProgress = (text: string) => text.startsWith("Taking") && begun(id);
      return {
        call: client.snapshots.create(id, { name, onProgress }),
        async check(hasSucceeded: boolean) {
          const isListed = (await listAtRest()).names.includes(name);
          if (hasSucceeded) expect(isListed).toBe(true);
          if (isListed) taken.set(name, before);
          expect(await digest()).toBe(before);
          return isListed ? "taken" : "not taken";
        },
      };
    },
    restore: (before: string, begun: (id: string) => void, home = false) => ({
      call: client.snapshots.restore(id, "first", { home, onUndo: () => begun(id) }),
      async check(hasSucceeded: boolean) {
        const { warnings } = await listAtRest();
        const now = await digest();
        if (hasSucceeded) expect({ now, warnings }).toEqual({ now: taken.get("first"), warnings: [] });
        if (warnings.length === 0) {
          expect([before, taken.get("first")]).toContain(now);
          return now === before ? "old" : "new";
        }
        const [, undo, flag] = /: netclode snapshots restore source (\S+)( --home)?$/.exec(warnings[0]);
        expect(Boolean(flag)).toBe(home);
        await client.snapshots.restore(id, undo, { home });
        expect(await digest()).toBe(before);
        expect((await listAtRest()).warnings).toEqual([]);
        return "put back";
      },
    }),
    home: (before: string, begun: (id: string) => void) => operations.restore(before, begun, true),
    fork(before: string, begun: (id: string) => void) {
      const create = async () => {
        const fork = await client.sessions.create({ name: "fork", fork: id, wait: false });
        const onProgress = ({ statusReason }) => statusReason.startsWith("Copying") && begun(fork.id);
        await client.sessions.resume(fork, { onProgress }).finally(() => begun(fork.id));
      };
      return {
        call: create(),
        async check() {
          // It goes on, or goes away, with nobody waiting for it.
          const fork = async () => (await client.sessions.list()).find(({ name }) => name === "fork");
          await expect.poll(async () => (await fork())?.status ?? "gone", POLL).toMatch(/^(ready|paused|gone)$/);
          if (!(await fork())) return "gone";
          expect(await digest("fork")).toBe(before);
          await client.sessions.delete("fork");
          return "whole";
        },
      };
    },
  };

  /** The latest snapshot stays for a while, since the next one takes the unchanged folder from it. */
  let lastBarrier = await client.snapshots.create(id);
  /** A new snapshot waits for what the copier is still doing, and deleting one shows that no lock has stayed. */
  async function listAtRest() {
    const barrier = await retried(() => client.snapshots.create(id));
    await client.snapshots.delete(id, lastBarrier);
    lastBarrier = barrier;
    const warnings: string[] = [];
    const listed = await client.snapshots.list(id, { onWarning: (text) => warnings.push(text) });
    return { names: listed.map(({ name }) => name), warnings };
  }

  /** Runs one operation on changed files. `meanwhile` starts when its work does. */
  async function run(operation: (typeof OPERATIONS)[number], meanwhile: (id: string) => Promise<unknown>) {
    const begun = new Deferred<string>();
    const { call, check } = operations[operation](await change(), begun.resolve);
    const ended = call.then(
      () => true,
      (error) => {
        if (!(error instanceof NetclodeError)) throw error;
        expect(REASONS, `${operation}, seed ${seed}: ${error.message}`).toContain(error.reason);
        return false;
      },
    );
    const session = await Promise.race([begun.promise, ended.then(() => id)]);
    const begunAt = performance.now();
    const [workMs] = await Promise.all([ended.then(() => performance.now() - begunAt), meanwhile(session)]);
    return { workMs, check: async () => check(await ended) };
  }

  // How long the work takes here decides when the kills come.
  const restoreMs = (await run("restore", async () => {})).workMs;
  const snapshotMs = (await run("snapshot", async () => {})).workMs;
  const spansMs = { snapshot: snapshotMs, restore: restoreMs, home: restoreMs, fork: snapshotMs / 2 };
  const outcomes: string[] = [];
  for (const [at, percent] of percents.entries()) {
    const operation = OPERATIONS[at % OPERATIONS.length];
    const victim = names[(firstVictim + (at % OPERATIONS.length) + Math.floor(at / OPERATIONS.length)) % names.length];
    const { check } = await run(operation, async (session) => {
      await sleep((spansMs[operation] * percent) / 100);
      await victims.kills[victim](session);
    });
    const outcome = await check().catch((cause) => {
      throw new Error(`Killed the ${victim} ${percent}% into a ${operation}, seed ${seed}`, { cause });
    });
    outcomes.push(`${operation}, ${victim}: ${outcome}`);
  }

  for (const [name, expected] of taken) {
    await client.snapshots.restore(id, name);
    expect(await digest(), `snapshot ${name}, seed ${seed}`).toBe(expected);
  }
  await client.sessions.delete(id);
  await expect.poll(() => victims.remains(), POLL).toEqual([]);
  return outcomes;
}
