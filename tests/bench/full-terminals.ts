// What terminals with a full scrollback and a full log cost: the other terminals' time, and the agent's memory.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "#clients/sdk/node/index.js";
import { Deferred } from "#lib/base/waiting.js";
import { MAX_SCROLLBACK_LINES, MIB } from "#proto/limits.js";
import { agentPid, peakResidentMib, residentMib } from "../support/proc.js";
import { elapsedMs, inTurns, report, reportFacts } from "./report.js";
import type { Testbed } from "./testbed.js";

const SIZE = { cols: 120, rows: 40 };
/** More than a terminal's log holds. */
const TEXT_BYTES = 5 * MIB;
const TERMINALS = 16;

const megabytes = (mib: number) => `${Math.round((mib * MIB) / 1e6)} MB`;

/** The words of the manual, in lines that fill the width. Every third word has a colour. */
function colouredText() {
  const docs = new URL("../../docs/", import.meta.url);
  const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
  const words = pages.flatMap((name) => readFileSync(new URL(name, docs), "utf8").match(/\S+/g));
  const lines = [];
  let next = 0;
  for (let bytes = 0; bytes < TEXT_BYTES; bytes += lines.at(-1).length) {
    let line = "";
    for (let room = SIZE.cols; room > 0; next++) {
      const word = `${words[next % words.length]} `.slice(0, room);
      line += next % 3 === 0 ? `\x1b[38;5;${next % 256}m${word}\x1b[0m` : word;
      room -= word.length;
    }
    lines.push(`${line}\n`);
  }
  return lines.join("");
}

/** A new session, and the calls that both parts make on its terminals. */
async function openSession({ host }: Testbed) {
  const id = await host.ok("sessions", "create");
  const newClient = () => connect({ url: host.url, token: host.adminToken });
  const { terminals } = newClient();
  writeFileSync(join(host.workspace(id), "text"), colouredText());

  /** Each viewer has a connection of its own, as each `netclode shell` does. */
  async function attach(terminal: string, options = {}) {
    let awaited = { text: "", seen: new Deferred() };
    let tail = "";
    const onOutput = (data: Uint8Array) => {
      tail = tail.slice(-16) + Buffer.from(data.subarray(-512)).toString("latin1");
      if (tail.includes(awaited.text)) awaited.seen.resolve();
    };
    const attachment = await newClient().terminals.attach(id, { terminal, size: SIZE, onOutput, ...options });
    const until = (text: string, keys = "") => {
      awaited = { text, seen: new Deferred() };
      if (keys) {
        tail = "";
        attachment.write(keys);
      }
      if (tail.includes(text)) awaited.seen.resolve();
      return awaited.seen.promise;
    };
    return { attachment, until };
  }

  async function fill(terminal: string) {
    const viewer = await attach(terminal);
    await viewer.until("done:2", "cat text; echo done:$((1+1))\r");
    // A peek waits until the emulator has had all of the output.
    await terminals.peek(id, { terminal });
    return viewer;
  }

  return { id, terminals, attach, fill };
}

export const fullTerminalParts = {
  async stall(testbed: Testbed) {
    const { id, terminals, attach, fill } = await openSession(testbed);
    const terminal = "full";
    const full = await fill(terminal);
    const typist = await attach("typist");
    await typist.until("go:2", "echo go:$((1+1)); cat >/dev/null\r");

    /** Types into the other terminal, each key a millisecond after the last one's echo, for as long as `work` takes. */
    const slowestEcho = (work: () => Promise<unknown>) => async () => {
      let isWorking = true;
      const done = work().finally(() => {
        isWorking = false;
      });
      let slowest = 0;
      while (isWorking) {
        slowest = Math.max(slowest, await elapsedMs(() => typist.until("x", "x")));
        await sleep(1);
      }
      await done;
      await typist.until("\n", "\r");
      return slowest;
    };
    const snapshotTimes = [];
    const snapshot = async () => {
      const startedAt = performance.now();
      const viewer = await attach(terminal, { readOnly: true, scrollback: MAX_SCROLLBACK_LINES });
      await viewer.until("done:2");
      snapshotTimes.push(performance.now() - startedAt);
      await viewer.attachment.detach();
    };
    const resize = async () => {
      for (const cols of [SIZE.cols - 20, SIZE.cols]) {
        full.attachment.resize({ ...SIZE, cols });
        await sleep(50);
        await terminals.peek(id, { terminal });
      }
    };
    const samples = await inTurns(11, {
      "a snapshot": slowestEcho(snapshot),
      "a peek": slowestEcho(() => terminals.peek(id, { terminal, scrollback: MAX_SCROLLBACK_LINES })),
      "nothing, for 200 ms": slowestEcho(() => sleep(200)),
    });
    // This comes last, since a narrower window pushes lines out of the scrollback.
    const resizes = await inTurns(11, { "two resizes": slowestEcho(resize) });
    report("The slowest echo in one terminal, while another with 10,000 lines does", "ms", { ...samples, ...resizes });
    report("From attaching until a snapshot of 10,000 lines has arrived", "ms", { netclode: snapshotTimes });
    for (const { attachment } of [full, typist]) await attachment.detach();
    await testbed.host.ok("sessions", "delete", id);
  },

  async "full-terminals"(testbed: Testbed) {
    const { id, terminals, fill } = await openSession(testbed);
    const agent = agentPid(testbed.host, id);
    const names = Array.from({ length: TERMINALS }, (_, index) => `t${index}`);
    const empty = residentMib(agent);
    for (const name of names) await (await fill(name)).attachment.detach();
    const full = residentMib(agent);
    for (const terminal of names) await terminals.close(id, { terminal });
    await sleep(60_000);
    reportFacts(`The agent's memory with ${TERMINALS} full terminals`, {
      "before the first": megabytes(empty),
      "once all are full": megabytes(full),
      "at most": megabytes(peakResidentMib(agent)),
      "a minute after closing them": megabytes(residentMib(agent)),
    });
    await testbed.host.ok("sessions", "delete", id);
  },
};
