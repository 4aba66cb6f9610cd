// What `netclode cp` does on every backend.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { useSession } from "../support/shared-session.js";
import type { User } from "../support/user.js";

const MAKE_TREE = String.raw`mkdir -p tree/{empty,sub/deep,locked}; cd tree
  echo run >run.sh; chmod 755 run.sh; echo secret >private; chmod 600 private; : >nothing
  head -c 3000000 /dev/urandom >sub/large; ln sub/large twin; seq 100 | split -l1 - sub/deep/
  ln -s ../run.sh sub/relative; ln -s nowhere dangling; ln -s loop loop; ln -s ../outside outward; ln -s /etc absolute
  for name in 'a b' -rf $'new\nline' 'é—😀' 'a:b' 'back\slash' '*' $'latin\xe9' $(printf 'x%.0s' {1..255}); do echo "$name" >"./$name"; done
  ln -s $'latin\xe9' $'link\xff'; echo kept >locked/file; chmod 555 locked
  touch -h -d '2001-02-03 04:05:06.789' run.sh dangling empty sub; touch -d '1960-01-01' nothing
  touch -d '2020-12-31 23:59:59.999999999' private`;
/** Types, modes, hard link counts, times to the millisecond, targets and contents. */
const DESCRIBE = String.raw`export LC_ALL=C TZ=UTC; { find . -printf '%p %y %m %l %TY-%Tj-%.12TT\n'
  find . -type f -printf '%p %n\n' -exec cksum {} +; } | sort | cat -v`;

/** A local folder that is deleted when the test ends. */
export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), "ncl-work-"));
  const sh = (script: string) => execFileSync("bash", ["-ec", script], { cwd: path, encoding: "utf8" }).trim();
  onTestFinished(() => {
    sh("chmod -R u+rwx .");
    rmSync(path, { recursive: true });
  });
  return { path, sh };
}

export function cpSuite(getUser: () => User) {
  describe("netclode cp", () => {
    const session = useSession(getUser);
    const remote = (path: string) => `${session.id}:${path}`;
    const setUp = () => {
      const local = scratchFolder();
      const cp = (...args: string[]) => getUser().run(["cp", ...args], { cwd: local.path });
      const copies = async (...args: string[]) => expect(await cp(...args)).toMatchObject({ code: 0, stderr: "" });
      return { local, cp, copies };
    };

    test("a tree keeps its symlinks, hard links, modes, times and odd names both ways, also when copied over itself", async () => {
      const { local, copies } = setUp();
      local.sh(`mkdir outside back; ${MAKE_TREE}`);
      const original = local.sh(`cd tree; ${DESCRIBE}`);
      expect(original).toContain("./dangling l 777 nowhere 2001-034-");
      for (const _ of [1, 2]) {
        await copies("tree", remote(""));
        expect(await session.sh(`cd tree; ${DESCRIBE}`)).toBe(original);
        await copies(remote("tree"), "back");
        expect(local.sh(`cd back/tree; ${DESCRIBE}`)).toBe(original);
      }
      expect(local.sh("ls -A . back outside")).toBe(".:\nback\noutside\ntree\n\nback:\ntree\n\noutside:");
    });

    test("places files and folders as cp -a does", async () => {
      const { local, copies } = setUp();
      local.sh("mkdir d; echo 1 >d/f; echo 2 >x:y; ln -s d link");
      await copies("d", remote("new"));
      await copies("d/", remote("new"));
      await copies("link/.", remote("new/d/../d"));
      await copies("./x:y", "link", remote("~/workspace/new"));
      await copies("./x:y", remote("/agent/workspace/new/renamed"));
      await copies(remote("new/."), ".");
      const listing = "find . -mindepth 1 -printf '%p:%y\\n' | LC_ALL=C sort | xargs";
      const expected = "./d/f:f ./d:d ./f:f ./link:l ./renamed:f ./x:y:f";
      expect(await session.sh(`cd new; ${listing}`)).toBe(expected);
      expect(local.sh(listing)).toBe(expected);
      expect(local.sh("stat -c %a .")).toBe("700");
    });

    test("each failure names its path, and changes nothing", async () => {
      const { local, cp } = setUp();
      local.sh("mkdir folder; echo old >file");
      await session.sh("echo old >taken");
      for (const [args, named] of [
        [["missing", remote("")], `${local.path}/missing`],
        [[remote("missing"), "file"], "/agent/workspace/missing"],
        [["file", remote("no/such/file")], "/agent/workspace/no/such"],
        [["file", remote("absent/")], "/agent/workspace/absent"],
        [["folder", "file", remote("absent")], "/agent/workspace/absent"],
        [["folder", remote("taken")], "/agent/workspace/taken"],
        [["file", remote("/usr/file")], "/usr/file"],
      ])
        expect(await cp(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(named) });
      expect(local.sh("ls -A; cat file")).toBe("file\nfolder\nold");
      for (const args of [["file", "other"], [remote("a"), remote("b")], ["file"]])
        expect((await cp(...args)).code).toBe(2);
    });

    test("a pipe is skipped with a warning, and an unreadable file fails the copy once the rest has arrived", async () => {
      const { local, cp } = setUp();
      await session.sh("mkdir mixed; cd mixed; mkfifo pipe; echo z >z");
      expect(await cp(remote("mixed"), "one")).toMatchObject({ code: 0, stderr: expect.stringContaining("/pipe") });
      await session.sh("echo a >mixed/a; chmod 0 mixed/a");
      expect(await cp(remote("mixed"), "two")).toMatchObject({ code: 1, stderr: expect.stringContaining("mixed/a") });
      expect(readdirSync(join(local.path, "two"))).toEqual(["z"]);
    });

    test("a symlink that an earlier copy left is replaced or refused, never followed", async () => {
      const { local, cp, copies } = setUp();
      local.sh("mkdir outside; echo mine >outside/file");
      await session.sh("mkdir trap; ln -s ../outside/file trap/a; ln -s ../outside trap/b");
      await copies(remote("trap"), ".");
      await session.sh("cd trap; rm a b; echo theirs >a; mkdir b; echo theirs >b/file");
      expect(await cp(remote("trap"), ".")).toMatchObject({ code: 1, stderr: expect.stringContaining("trap/b") });
      expect(readFileSync(join(local.path, "outside/file"), "utf8")).toBe("mine\n");
      expect(local.sh("cat trap/a")).toBe("theirs");
    });
  });
}
