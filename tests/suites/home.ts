// What makes a session feel like home, on every backend: installed tools, the shell's history, and dotfiles.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { PtyProgram } from "../support/pty-program.js";
import { useSession } from "../support/shared-session.js";
import type { User } from "../support/user.js";
import { scratchFolder } from "./cp.js";

/** Makes a package for npm and one for pip, each with one command, so that no registry is needed. */
const MAKE_PACKAGES = String.raw`mkdir -p package greet-1.dist-info
  echo '{"name": "greet", "version": "1.0.0", "bin": {"from-npm": "main.js"}}' >package/package.json
  printf '#!/usr/bin/env node\nconsole.log("npm", process.env.WHO)\n' >package/main.js
  tar czf greet.tgz package
  printf 'import os\ndef main(): print("pip", os.environ.get("WHO"))\n' >greet.py
  printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n' >greet-1.dist-info/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >greet-1.dist-info/WHEEL
  printf '[console_scripts]\nfrom-pip = greet:main\n' >greet-1.dist-info/entry_points.txt
  touch greet-1.dist-info/RECORD
  python3 -m zipfile -c greet-1-py3-none-any.whl greet.py greet-1.dist-info`;

export function homeSuite(getUser: () => User) {
  describe("a home", () => {
    const session = useSession(getUser, "--env", "WHO=first", "--env", "GONE=soon");

    /** The arguments that make ssh reach the session. */
    async function sshArguments() {
      const config = join(scratchFolder().path, "config");
      writeFileSync(config, await getUser().ok("ssh-config"));
      return ["-F", config, `${session.id}.netclode`];
    }

    test("tools from npm and pip, and variables set in a pause, reach shells, commands, jobs and ssh", async () => {
      const user = getUser();
      const client = user.client();
      const { id } = session;
      await session.sh(`${MAKE_PACKAGES}
        npm i -g --offline --no-audit ./greet.tgz
        pip install --user --no-index --disable-pip-version-check greet-1-py3-none-any.whl
        rm -r package greet*`);
      await client.sessions.pause(id);
      await user.ok("env", "set", id, "WHO=it's $second");
      await user.ok("env", "unset", id, "GONE");
      expect(await user.json("env", "list", id)).toEqual(["WHO"]);
      expect(await client.sessions.get(id)).toMatchObject({ status: "paused" });

      const script = "from-npm; from-pip; printenv GONE || true";
      const ssh = await sshArguments();
      const inJob = async (name: string) => {
        await client.jobs.run(id, ["sh", "-c", script], { name });
        await client.jobs.wait(id, name);
        return (await client.jobs.logs(id, name)).text;
      };
      const expectEverywhere = async (who: string, name: string) => {
        const outputs = await Promise.all([
          session.sh(script),
          inJob(name),
          user.shell([id, "--terminal", name]).then((shell) => shell.run(script)),
          promisify(execFile)("ssh", ["-n", ...ssh, script], { env: user.env }).then(({ stdout }) => stdout),
        ]);
        expect(outputs.map((output) => output.trim())).toEqual(Array(4).fill(`npm ${who}\npip ${who}`));
      };
      await client.sessions.resume(id);
      await expectEverywhere("it's $second", "resumed");
      await client.env.set(id, { WHO: "third" });
      await expectEverywhere("third", "running");
    });

    test("changes of variables at once are all kept, and a refused one changes nothing", async () => {
      const client = getUser().client();
      const { id } = session;
      const names = ["V1", "V2", "V3", "V4"];
      await Promise.all(names.map((name) => client.env.set(id, { [name]: `${name}\n` })));
      await expect(client.env.set(id, { V1: "no", "not a name": "" })).rejects.toMatchObject({ reason: "invalid" });
      await expect(client.env.set(id, { V1: "x".repeat(70_000) })).rejects.toMatchObject({ reason: "limit" });
      expect((await client.exec(id, ["sh", "-c", 'printf %s "$V1$V2$V3$V4"'])).stdout).toBe("V1\nV2\nV3\nV4\n");
      expect(await client.env.unset(id, [...names, "NEVER"])).toEqual({ missing: ["NEVER"] });
      expect((await client.exec(id, ["printenv", "V1"])).code).toBe(1);
    });

    test("with a .bashrc of the user's own, each command is saved at once, and a long history stays whole", async () => {
      const user = getUser();
      const own = scratchFolder();
      own.sh(`echo 'PROMPT_COMMAND="code=\\$?"; PS1="own \\$code$ "' >.bashrc`);
      await user.client().copyDotfiles(session.id, own.path);
      await session.sh("seq -f 'echo old %g' 3000 >~/.bash_history");
      const shells = [
        await user.shell([session.id, "--terminal", "own"]),
        new PtyProgram(["ssh", ...(await sshArguments())], { env: user.env }),
      ];
      for (const [index, shell] of shells.entries()) {
        await shell.run(`echo first ${index}`);
        await shell.run(`(exit 4${index})`);
        await shell.waitFor(new RegExp(`own 4${index}\\$$`));
      }
      const history = await session.sh("sed 's/ #.*//' ~/.bash_history");
      expect(history.split("\n").slice(2999)).toEqual([
        ...["echo old 3000", "echo first 0", "(exit 40)", "echo first 1", "(exit 41)"],
      ]);
    });

    test("dotfiles bring their folders and modes, and never replace what was made or changed in the session", async () => {
      const client = getUser().client();
      const own = scratchFolder();
      own.sh(`mkdir -p .config/tool .git .linked; mkdir -m 700 .private; touch .git/HEAD .linked/file
        for name in .config/tool/a .private/b .edited .made; do echo one >$name; done
        printf '#!/bin/sh\\r\\necho ran\\r\\n' >.run; chmod 755 .run; ln -s .made .link`);
      await session.sh("echo mine >~/.made; mkdir elsewhere; ln -s workspace/elsewhere ~/.linked");
      expect(await client.copyDotfiles(session.id, own.path)).toEqual({
        copied: [".config/tool/a", ".edited", ".link", ".private/b", ".run"],
        kept: [".linked/file", ".made"],
      });
      await session.sh("echo mine >>~/.edited");
      own.sh("echo two | tee .config/tool/a .edited");
      expect(await client.copyDotfiles(session.id, own.path)).toEqual({
        copied: [".config/tool/a"],
        kept: [".edited", ".linked/file", ".made"],
      });
      expect(await session.sh("ls elsewhere; cd; ./.run; cat .config/tool/a .edited .made .link; test ! -e .git")).toBe(
        "ran\ntwo\none\nmine\nmine\none",
      );
      // On a cluster's volume, each folder also has the set-group-ID bit.
      expect(await session.sh("stat -c %a ~/.private")).toMatch(/^2?700$/);
    });
  });
}
