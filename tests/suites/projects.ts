// Taking a project in and bringing the work back, on every backend.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DESCRIBE_REPOSITORY, laptopOf, NEW_APP } from "../support/laptop.js";
import type { User } from "../support/user.js";

const MESSY_APP = String.raw`${NEW_APP}
  printf '.env\nbuild/\n' >.gitignore; echo old >gone; echo old >unstaged-gone; seq 50 >moves; echo run >run; chmod 755 run
  ln -s a link; git add .; git commit -qm second; git tag -am one v1; git checkout -qb topic; git branch other HEAD~
  git remote add origin https://ada:hunter2@example.com/app.git; git remote add token https://hunter2@example.com/app.git
  git update-ref refs/remotes/origin/main HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
  git branch -qu origin/main; git config http.extraHeader 'Authorization: hunter2'
  echo staged >a; git add a; echo unstaged >>a; git rm -q gone; rm unstaged-gone; echo soon >soon; git add -N soon
  echo private >private; chmod 600 private; ln -s nowhere dangling
  for name in 'a b' -rf $'new\nline' 'é—😀' 'back\slash' '*' $'latin\xe9'; do echo "$name" >"./$name"; done
  echo hunter2 >.env; mkdir build; echo wanted >build/wanted; echo hunter2 >build/other
  echo hunter2 >local-only; echo local-only >>.git/info/exclude
  for hook in post-checkout post-index-change reference-transaction; do
    printf '#!/bin/sh\n[ -z "$NO_HOOKS" ] || touch ../hook-ran # hunter2\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook
  done`;

const NOTHING = { projects: [], uncertain: false };
const IN_APP = { projects: ["app"], uncertain: false };

export function projectsSuite(getUser: () => User) {
  describe("projects", () => {
    test("a project goes in as it is, and only the session's work comes back", async () => {
      const laptop = laptopOf(getUser().with({ NO_HOOKS: "1" }));
      const inApp = (script: string) => laptop.sh(`unset NO_HOOKS; ${script}`, "app");
      laptop.sh(`unset NO_HOOKS; ${MESSY_APP}`);
      const original = inApp(DESCRIBE_REPOSITORY);
      const objects = inApp("git count-objects");
      const session = await laptop.create(["--from", "app", "--include", "build/wanted"]);

      expect(await session.sh(DESCRIBE_REPOSITORY)).toBe(original);
      expect([inApp(DESCRIBE_REPOSITORY), inApp("git count-objects")]).toEqual([original, objects]);
      const facts = `basename "$PWD"; git config user.name; git remote get-url origin; git rev-parse --abbrev-ref @{u}
        ls build; git fsck --no-dangling 2>&1; grep -rl hunter2 . || git cat-file --batch-all-objects --batch | grep -ac hunter2 || true`;
      expect(await session.sh(facts)).toBe(
        'app\nAda "Å" Lovelace\nhttps://example.com/app.git\norigin/main\nwanted\n0',
      );
      expect(await laptop.ok(["diff", session.id])).toBe("");
      expect(await session.unpulled()).toEqual(NOTHING);

      await session.sh(String.raw`sed -i 's/^2$/two/' numbers; git commit -qm 'Spell two' numbers
        mv moves moved; rm run; printf '\0\1\2' >binary; echo new >$'odd\xff'; echo ignored >build/new`);
      const inSession = await session.sh(DESCRIBE_REPOSITORY);
      expect(await laptop.ok(["diff", session.id, "--stat"])).toMatch(
        /^binary +\| Bin\n moves => moved \| +0\n numbers +\| +2 \+-\n odd. +\| +1 \+\n run +\| +1 -\n 5 files changed/,
      );
      writeFileSync(join(laptop.path, "patch"), (await laptop.run(["diff", session.id])).bytes);
      inApp("git apply --check ../patch");
      expect(await session.unpulled()).toEqual(IN_APP);

      inApp("sed -i 's/^19$/nineteen/' numbers");
      const staged = inApp("git ls-files --stage");
      expect(await laptop.ok(["pull", session.id])).toBe(session.branch);
      expect(inApp(`git log --format=%s HEAD..${session.branch}`)).toMatch(/^Uncommitted work.*\nSpell two$/);
      expect(inApp(`git diff --name-only HEAD ${session.branch}`)).toBe('binary\nmoved\nnumbers\n"odd\\377"\nrun');
      expect(await session.unpulled()).toEqual(NOTHING);

      await laptop.ok(["pull", session.id, "--apply"]);
      expect(inApp("grep '[a-z]' numbers; cat a; od -An -tx1 binary; ls moved; ls run moves 2>&1 | wc -l")).toBe(
        "two\nnineteen\nstaged\nunstaged\n 00 01 02\nmoved\n2",
      );
      expect(inApp("git ls-files --stage")).toBe(staged);
      expect(await session.sh(DESCRIBE_REPOSITORY)).toBe(inSession);
      expect(laptop.sh("ls")).not.toContain("hook-ran");
    });

    test("later pulls bring what is new, through a rewritten history, a pause and a conflict", async () => {
      const laptop = laptopOf(getUser());
      laptop.sh(`${NEW_APP}; echo mine >notes`);
      const session = await laptop.create();
      const pull = async (code = 0) => {
        const result = await laptop.run(["pull", session.id, "--apply", "--json"]);
        expect(result.code, result.stderr).toBe(code);
        return JSON.parse(result.stdout);
      };
      await session.sh("echo first >>a; git commit -qam one; echo draft >draft");
      const first = await pull();
      expect(first).toMatchObject({ project: "app", updated: true, appliedFiles: 2, conflicts: [] });
      expect(await pull()).toEqual({ ...first, updated: false, appliedFiles: 0 });

      // What the user has undone stays undone.
      laptop.sh("rm draft; sed -i 's/^5$/local/' numbers", "app");
      await session.sh(`sed -i 's/^5$/remote/' numbers; git checkout -q --orphan fresh; git commit -qam again
        git branch -qD main; git reflog expire --expire=now --all; git gc -q --prune=now`);
      await laptop.ok(["sessions", "pause", session.id]);
      const deletion = laptop.user.onTerminal(["sessions", "delete", session.id], { cols: 200 });
      await deletion.waitFor(/has work that was never pulled, in app\.\nDelete .*\[y\/N\]/);
      deletion.type("\r");
      expect(await deletion.exited).toBe(1);
      expect(await laptop.user.json("sessions", "get", session.id)).toMatchObject({ status: "paused" });

      expect(await pull(1)).toMatchObject({ updated: true, appliedFiles: 1, conflicts: ["numbers"] });
      expect(laptop.sh(`git merge-base --is-ancestor ${first.commit} ${session.branch}; git status -s`, "app")).toBe(
        "M a\nUU numbers\n?? notes",
      );
      expect(laptop.sh("sed -n 5,9p numbers", "app")).toBe(
        `<<<<<<< local\nlocal\n=======\nremote\n>>>>>>> session ${session.name}`,
      );
      expect(await session.sh('basename "$PWD"')).toBe("app");
      expect(await laptop.ok(["diff", session.id, "--stat"])).toContain("3 files changed");
      expect(await session.unpulled()).toEqual(NOTHING);
    });
  });
}
