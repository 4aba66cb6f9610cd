// A user's own machine: a scratch folder with its own git settings, in which the CLI and git run.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratchFolder } from "../suites/cp.js";
import type { User } from "./user.js";

const GIT_CONFIG = `[user]
  name = Ada \\"Å\\" Lovelace
  email = ada@example.com
[init]
  defaultBranch = main
[protocol "file"]
  allow = always
[advice]
  detachedHead = false
`;

/** Makes the repository `app` with one commit, and enters it. */
export const NEW_APP = "git init -q app; cd app; seq 20 >numbers; echo a >a; git add .; git commit -qm first";

/** What a person would compare between two copies of a repository. */
export const DESCRIBE_REPOSITORY = `export LC_ALL=C
  git symbolic-ref -q HEAD || true; git for-each-ref; git log --all --format='%H %s'
  git status --porcelain --untracked-files=all; git ls-files --stage; git diff --full-index
  git ls-files -z --cached --others --exclude-standard | while IFS= read -rd '' path; do
    if [ -f "./$path" ] || [ -L "./$path" ]; then find "./$path" -printf '%p %y %m %l ' -type f -exec cksum {} ';'; fi
  done | cat -v`;

export function laptopOf(anyone: User) {
  const { path } = scratchFolder();
  writeFileSync(join(path, "gitconfig"), GIT_CONFIG);
  const user = anyone.with({ GIT_CONFIG_GLOBAL: join(path, "gitconfig"), GIT_CONFIG_NOSYSTEM: "1" });
  const run = (args: string[], folder = "app") => user.run(args, { cwd: join(path, folder) });
  const ok = async (args: string[], folder?: string) => {
    const { code, stdout, stderr } = await run(args, folder);
    expect(code, `netclode ${args.join(" ")}: ${stderr}`).toBe(0);
    return stdout.trim();
  };
  return {
    path,
    user,
    run,
    ok,
    sh: (script: string, folder = ".") =>
      execFileSync("bash", ["-ec", script], { cwd: join(path, folder), env: user.env, encoding: "utf8" }).trim(),

    /** Runs `sessions create`. The session is deleted when the test ends. */
    async create(args = ["--from", "app"], folder = ".") {
      const { id, name } = JSON.parse(await ok(["sessions", "create", "--json", ...args], folder));
      user.deleteLater(id);
      const client = user.client();
      const sh = async (script: string) => {
        const { code, stdout, stderr } = await client.exec(id, ["bash", "-ec", script]);
        expect(code, `${script}: ${stderr}`).toBe(0);
        return stdout.trim();
      };
      return { id, name, branch: `netclode/${name}`, sh, unpulled: () => client.projects.unpulled(id) };
    },
  };
}
