// `sessions create --from` of a large repository, beside `git clone --no-local` of the same one.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { agentPid, peakResidentMib } from "../support/proc.js";
import { NETCLODE, type User } from "../support/user.js";
import { Driver } from "./driver.js";
import { elapsedMs, inTurns, report, reportFacts } from "./report.js";
import type { Testbed } from "./testbed.js";
import { succeeds } from "./transfer.js";

const FILES = 10_000;
const COMMITS = 200;

/** The input of `git fast-import`. Files of 1 to 4 KiB lie in folders of ten, and each later commit changes 1 in 500. */
function* history(files: number) {
  const line = (word: string) => `export const value_${word} = compute(input, options);\n`;
  const textOf = (kib: number) =>
    randomBytes(kib * 128)
      .toString("hex")
      .replace(/.{16}/g, line);
  for (let commit = 0; commit < COMMITS; commit++) {
    yield `commit refs/heads/main\ncommitter Ada <ada@example.com> ${1_700_000_000 + commit} +0000\ndata 4\nwork\n`;
    for (let file = commit; file < files; file += commit === 0 ? 1 : 500) {
      const text = textOf(1 + (file % 4));
      const path = `package-${Math.floor(file / 200)}/folder-${Math.floor(file / 10)}/file-${file}.js`;
      yield `M 100644 inline ${path}\ndata ${text.length}\n${text}\n`;
    }
  }
}

/** It is packed, as a clone is, and has a changed file and an untracked one. */
async function makeRepository(folder: string, files: number) {
  execFileSync("git", ["init", "-q", "-b", "main", folder]);
  const importer = spawn("git", ["fast-import", "--quiet"], { cwd: folder, stdio: ["pipe", "ignore", "inherit"] });
  await Promise.all([pipeline(history(files), importer.stdin), succeeds(importer)]);
  const finish = `git repack -adq; git checkout -q main; sleep 1; git status -s
    echo changed >>package-0/folder-0/file-0.js; echo new >untracked`;
  execFileSync("sh", ["-ec", finish], { cwd: folder });
}

/** `user` may be one of any backend. `afterCopy` is called with the session's name while it still exists. */
export async function measureProjects(user: User, files = FILES, rounds = 5, afterCopy = async (_name: string) => {}) {
  const scratch = mkdtempSync(join(tmpdir(), "ncl-bench-"));
  const [source, clone] = [join(scratch, "app"), join(scratch, "clone")];
  let cliMib = 0;
  /** Both run on a terminal, where they show their progress. What one has written must not slow the next. */
  const time = (command: string[], onSample = (_pid: number) => {}) => {
    execFileSync("sync");
    return elapsedMs(async () => {
      const driver = new Driver(command, user.env);
      const sampler = setInterval(() => onSample(driver.pid), 100);
      const code = await driver.exited.finally(() => clearInterval(sampler));
      if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}.`);
    });
  };
  const create = async (...args: string[]) => {
    const ms = await time([...NETCLODE, "sessions", "create", "--name", "from", ...args], (pid) => {
      cliMib = Math.max(cliMib, peakResidentMib(pid));
    });
    if (args.length > 0) await afterCopy("from");
    await user.ok("sessions", "delete", "from");
    return ms;
  };
  try {
    await makeRepository(source, files);
    const samples = await inTurns(rounds, {
      "create --from": () => create("--from", source),
      "git clone --no-local": () =>
        time(["git", "clone", "--no-local", source, clone]).finally(() => rmSync(clone, { recursive: true })),
      "create, empty": () => create(),
    });
    report(`A new session with a repository of ${files.toLocaleString("en")} files`, "ms", samples);
    return { cliMib };
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

async function measureLocally({ host, users }: Testbed, files: number, rounds: number) {
  let agentMib = 0;
  const { cliMib } = await measureProjects(users.near, files, rounds, async (name) => {
    const { id } = await host.json("sessions", "get", name);
    agentMib = Math.max(agentMib, peakResidentMib(agentPid(host, id)));
  });
  reportFacts("The most memory meanwhile, without git's", {
    CLI: `${Math.round(cliMib)} MiB`,
    "control plane": `${Math.round(peakResidentMib(host.server.status().pid))} MiB`,
    agent: `${Math.round(agentMib)} MiB`,
  });
}

export const projectParts = { projects: (testbed: Testbed) => measureLocally(testbed, FILES, 5) };

export const measureTenfoldProject = (testbed: Testbed) => measureLocally(testbed, 10 * FILES, 3);
