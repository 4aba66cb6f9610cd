// Random mixes of calls at once, with kills of the control plane. The local and the cluster tests both run it.
//
// The seed settles what each worker does, though not how their calls interleave.
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { type Client, NetclodeError } from "#clients/sdk/node/index.js";
import { finishesWithin } from "#lib/base/waiting.js";

/** The first is never deleted, so its home must come through everything. */
const NAMES = ["kept", "a", "b"];
const WORKERS = 4;
/** A call that takes this long is taken to have hung. It is no limit on speed. */
const HANG_MS = 80_000;
/** The errors that a call may get because of the others. */
const REASONS = ["already-exists", "conflict", "session-not-found", "session-paused", "terminal-gone", "unavailable"];

/** In each round, each worker does all of these in an order of its own. */
const ROUND = ["create", "pause", "pause", "resume", "exec", "exec", "exec", "attach", "delete", "kill"];

const whole = { minLength: ROUND.length, maxLength: ROUND.length };
const details = fc.record({ name: fc.constantFrom(...NAMES), delayMs: fc.nat(300) });
const round = fc
  .tuple(fc.shuffledSubarray(ROUND, whole), fc.array(details, whole))
  .map(([actions, rest]) => actions.map((action, at) => ({ action, ...rest[at] })));

export interface Installation {
  connect(): Client;
  /** Kills a control plane, as a crash would. */
  kill(): Promise<void>;
  /** The processes or objects that exist for any session. */
  remains(): Promise<string[]> | string[];
}

/** RACE_SEED and RACE_ROUNDS choose another mix, or a longer one. */
export async function raceCalls(installation: Installation) {
  const seed = Number(process.env.RACE_SEED ?? 20261226);
  const rounds = Number(process.env.RACE_ROUNDS ?? 1);
  const plan = fc.array(round, { minLength: rounds, maxLength: rounds }).map((all) => all.flat());
  const plans = fc.sample(fc.noBias(plan), { seed, numRuns: WORKERS });
  /** By session id: the files that were written for certain. */
  const written = new Map<string, string[]>();
  const maybeDeleted = new Set<string>();
  const deleted = new Set<string>();
  const history: string[] = [];
  let files = 0;

  const actions = {
    async create(client: Client, name: string) {
      const { id } = await client.sessions.create({ name });
      written.set(id, written.get(id) ?? []);
    },
    pause: (client: Client, name: string) => client.sessions.pause(name),
    resume: (client: Client, name: string) => client.sessions.resume(name),
    async exec(client: Client, name: string) {
      const { id } = await client.sessions.get(name);
      const file = `file-${files++}`;
      const script = `setsid sleep 600 >/dev/null 2>&1 & echo work >${file} && echo ran`;
      const { code, stdout } = await client.exec(id, ["sh", "-c", script]);
      // A pause may have ended it with a signal.
      if (code > 128) return;
      expect({ code, stdout }).toEqual({ code: 0, stdout: "ran\n" });
      written.set(id, [...(written.get(id) ?? []), file]);
    },
    async attach(client: Client, name: string) {
      const shell = await client.terminals.attach(name, { terminal: `t${files++}`, onOutput() {} });
      shell.write("exit 7\r");
      await shell.done;
    },
    async delete(client: Client, name: string) {
      const deletable = name === NAMES[0] ? NAMES[1] : name;
      const { id } = await client.sessions.get(deletable);
      maybeDeleted.add(id);
      await client.sessions.delete(id);
      deleted.add(id);
      // Otherwise most later calls would only find that it has gone.
      await actions.create(client, deletable);
    },
    kill: () => installation.kill(),
  };

  async function work(steps: (typeof plans)[number]) {
    const client = installation.connect();
    for (const { action, name, delayMs } of steps) {
      await sleep(delayMs);
      const call = actions[action](client, name).then(
        () => "ok",
        (error) => {
          if (!(error instanceof NetclodeError)) throw error;
          expect(REASONS, `${action} ${name}, seed ${seed}: ${error.message}`).toContain(error.reason);
          return error.reason;
        },
      );
      expect(await finishesWithin(call, HANG_MS), `${action} ${name} hung, seed ${seed}`).toBe(true);
      history.push(`${action} ${await call}`);
    }
  }

  const client = installation.connect();
  for (const name of NAMES) await actions.create(client, name);
  for (const name of NAMES) await actions.exec(client, name);
  await Promise.all(plans.map(work));
  expect(history).toEqual(expect.arrayContaining(["exec ok", "pause ok", "kill ok"]));

  const listed = async () => (await client.sessions.list()).map(({ id }) => id);
  await expect.poll(async () => (await listed()).filter((id) => deleted.has(id))).toEqual([]);
  const left = await listed();
  expect([...written.keys()].filter((id) => !left.includes(id) && !maybeDeleted.has(id))).toEqual([]);
  for (const id of left) {
    const listFiles = async () => (await client.exec(id, ["ls"])).stdout.split("\n");
    await expect.poll(listFiles).toEqual(expect.arrayContaining(written.get(id) ?? []));
    await client.sessions.delete(id);
  }
  await expect.poll(() => installation.remains()).toEqual([]);
}
