// How soon typed keys show over a slow link, beside mosh. NETCLODE_BENCH_PROGRAM chooses one program, such as `vim`.
import { execFileSync, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { copyInstall, prepareHome } from "../agents/agent-home.js";
import { CODING_AGENTS, type CodingAgent } from "../agents/coding-agents.js";
import { setup as installCodingAgents } from "../agents/install.js";
import { MockApi } from "../agents/mock/mock-api.js";
import { LocalHost } from "../support/local-host.js";
import { NETCLODE } from "../support/user.js";
import { KeyTimer } from "./key-timer.js";
import { inTurns, report } from "./report.js";
import { RELEASE, type Testbed } from "./testbed.js";

const ROUND_TRIP_MS = 200;
/** A key that shows this soon feels local. */
const AT_ONCE_MS = 10;
/** The pause before the first key, in which both clients measure the link. */
const SETTLE_MS = 1_500;
/** A coding agent goes on loading for seconds after its prompt shows, which would count against the first to type. */
const AGENT_SETTLE_MS = 8_000;
/** The pause after a line, in which the next prompt arrives. */
const NEXT_LINE_MS = 700;
const CTRL_U = "\x15";

/** Each line has a slip that is rubbed out at once, and a missed letter that is put in later. */
const COMMANDS = [
  "echo the build is gren←e→ and the tesr⌫ts pa ⌫ss now",
  "echo remembr←e→ to pusg⌫h the brnch←←←a→→→ at lunch",
];
const PROSE = [
  "Please add a tesr⌫t for the parsr←e→ and run it agi⌫ain",
  "Why does the servr←e→ drop the secomd⌫⌫nd request now",
  "Rename this functon←←i→→ and update evert⌫y caller",
  "Explain what chnged←←←←a→→→→ in the lasy⌫t three commits",
];
/** A contestant that does not predict takes a round trip for every key, and these are enough to show that. */
const FEW_KEYS = ["echo the build is green"];

interface Program {
  name: string;
  /** It is called once for each contestant. */
  command(contestant: string): string[];
  readyScreen: RegExp;
  /** These are typed once it is ready, and are not timed. */
  openingKeys?: string;
  lines: string[];
  /** The key that leads to an empty line. */
  nextLine: string;
  /** The default is `SETTLE_MS`. */
  settleMs?: number;
}

/** A running session, in which the contestants run their programs. */
interface Place {
  host: LocalHost;
  session: string;
}

function shell(name: string, ...args: string[]): Program {
  return { name, command: () => [name, ...args], readyScreen: /[$#%>]$/, lines: COMMANDS, nextLine: "\r" };
}

const PROGRAMS: Program[] = [
  shell("bash", "-l"),
  shell("zsh", "--no-rcs"),
  // Otherwise one contestant's history would give the other its suggestions.
  shell("fish", "--private"),
  {
    name: "vim",
    command: () => ["vim", "--clean", "-n"],
    readyScreen: /Vi IMproved/,
    // Under mosh, an option that starts vim in insert mode often has no effect.
    openingKeys: "i",
    lines: PROSE.slice(0, 2),
    nextLine: "\r",
  },
];

function isChosen(program: string) {
  const chosen = process.env.NETCLODE_BENCH_PROGRAM;
  const names = [...PROGRAMS.map(({ name }) => name), ...CODING_AGENTS.map(({ program }) => program)];
  if (chosen && !names.includes(chosen)) throw new Error(`NETCLODE_BENCH_PROGRAM must be one of: ${names.join(", ")}.`);
  return !chosen || chosen === program;
}

function requireInstalled(programs: string[]) {
  const missing = programs.filter((program) => spawnSync("sh", ["-c", `command -v ${program}`]).status !== 0);
  if (missing.length > 0)
    throw new Error(`The typing benchmark needs ${missing.join(" and ")}. Install and try again.`);
}

function delayed(testbed: Testbed, port: string, protocol = "tcp") {
  return testbed.script("delay-proxy.ts", port, `${ROUND_TRIP_MS}`, protocol);
}

async function startNetclode(testbed: Testbed, { host, session }: Place, command: string[], cli = NETCLODE) {
  const port = await delayed(testbed, new URL(host.url).port);
  const { env } = host.remote(undefined, `http://127.0.0.1:${port}`);
  return new KeyTimer([...cli, "shell", session, "--terminal", "typing", "--", ...command], env);
}

/** The server runs in the session, which shares the host's loopback. */
async function startMosh(testbed: Testbed, { host, session }: Place, command: string[]) {
  const server = ["mosh-server", "new", "-i", "127.0.0.1", "-c", "256", "-l", "LANG=C.UTF-8", "--", ...command];
  const [, serverPort, key] = /MOSH CONNECT (\d+) (\S+)/.exec(await host.ok("exec", session, "--", ...server));
  const port = await delayed(testbed, serverPort, "udp");
  return new KeyTimer(["mosh-client", "127.0.0.1", `${port}`], {
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
    MOSH_KEY: key,
  });
}

/** It leads to the ssh user's own bash. */
async function startSsh(testbed: Testbed) {
  const settings = execFileSync("ssh", [...testbed.sshOptions, "-G", "near-jump"], { encoding: "utf8" });
  const port = await delayed(testbed, /^port (\d+)/m.exec(settings)[1]);
  return new KeyTimer(["ssh", ...testbed.sshOptions, "-J", `near-jump:${port}`, "-t", "near"], testbed.users.near.env);
}

/** Each call of the result types the next of `lines`, if one is left, and returns its keys' times. */
function turnsOf(client: KeyTimer, lines: string[], nextLine: string) {
  const left = [...lines];
  return async () => {
    if (left.length === 0) return [];
    const times = await client.typeLine(left.shift());
    client.press(nextLine);
    await sleep(NEXT_LINE_MS);
    return times;
  };
}

async function compare(testbed: Testbed, place: Place, program: Program) {
  const { name, command, readyScreen, openingKeys, lines, nextLine, settleMs = SETTLE_MS } = program;
  const clients: Record<string, KeyTimer> = {};
  try {
    clients.netclode = await startNetclode(testbed, place, command("netclode"));
    clients.mosh = await startMosh(testbed, place, command("mosh"));
    if (name === "bash") {
      // The release takes no command, and starts bash itself.
      const { release } = testbed;
      clients[RELEASE] = await startNetclode(testbed, release, [], release.users.near.cli);
      clients["ssh -J"] = await startSsh(testbed);
    }
    const contestants = {};
    for (const [contestant, client] of Object.entries(clients)) {
      await client.waitFor(readyScreen);
      if (openingKeys) client.press(openingKeys);
      const predicts = ["netclode", "mosh"].includes(contestant);
      contestants[contestant] = turnsOf(client, predicts ? lines : FEW_KEYS, nextLine);
    }
    await sleep(settleMs);
    reportTimes(name, await inTurns(lines.length, contestants));
  } finally {
    for (const client of Object.values(clients)) await client.close();
  }
}

function reportTimes(program: string, times: Record<string, number[]>) {
  const where = `at a ${ROUND_TRIP_MS} ms round trip, in ${program}`;
  const percentAtOnce = (all: number[]) => (100 * all.filter((ms) => ms <= AT_ONCE_MS).length) / all.length;
  const shares = Object.entries(times).map(([name, all]) => [name, [percentAtOnce(all)]]);
  report(`Keys shown within ${AT_ONCE_MS} ms ${where}`, "%", Object.fromEntries(shares));
  report(`Time until a key shows ${where}`, "ms", times);
}

/** Deleting the session ends the programs, and mosh's server. */
async function inNewSession(host: LocalHost, use: (place: Place) => Promise<void>) {
  const session = await host.ok("sessions", "create");
  try {
    await use({ host, session });
  } finally {
    await host.ok("sessions", "delete", session, "--yes");
  }
}

export async function measureTyping(testbed: Testbed) {
  const programs = PROGRAMS.filter(({ name }) => isChosen(name));
  requireInstalled(["mosh", ...programs.map(({ name }) => name)]);
  for (const program of programs) await inNewSession(testbed.host, (place) => compare(testbed, place, program));
}

async function compareInAgent(testbed: Testbed, place: Place, agent: CodingAgent) {
  const workspace = place.host.workspace(place.session);
  const path = await place.host.ok("exec", place.session, "--", "printenv", "PATH");
  copyInstall(agent, workspace);
  const api = await MockApi.listen(agent.dialect);
  try {
    await compare(testbed, place, {
      name: agent.name,
      command: (name) => prepareHome(agent, { workspace, name, apiUrl: api.url, path }),
      readyScreen: agent.readyScreen,
      lines: PROSE,
      nextLine: CTRL_U,
      settleMs: AGENT_SETTLE_MS,
    });
  } finally {
    api.close();
  }
}

export async function measureTypingInAgents(testbed: Testbed) {
  const agents = CODING_AGENTS.filter(({ program }) => isChosen(program));
  requireInstalled(["mosh"]);
  installCodingAgents();
  // Another maker's program must not see the developer's files.
  const host = new LocalHost({ NETCLODE_ISOLATION: "required" });
  try {
    await host.server.start();
    for (const agent of agents) await inNewSession(host, (place) => compareInAgent(testbed, place, agent));
  } finally {
    await host.dispose();
  }
}
