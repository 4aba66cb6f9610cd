// The kinds of repository that users bring, each through a round trip, and what a session can do to its project.
import { expect, test } from "vitest";
import { DESCRIBE_REPOSITORY, laptopOf, NEW_APP } from "../support/laptop.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

const UPSTREAM = `(${NEW_APP}; mkdir in out; echo 1 >in/x; echo 1 >out/x; git add .; git commit -qm second
  echo 2 >in/x; echo 2 >out/x; git commit -qam third; git config uploadpack.allowFilter true); mv app upstream`;
const DIVERGED = `${NEW_APP}; git checkout -qb side; echo side >a; git commit -qam side; git checkout -q main
  echo main >a; git commit -qam main`;

/** Each script makes the folder `app`, with a file `numbers` in it. */
const KINDS = {
  "a worktree": `${UPSTREAM}; git -C upstream worktree add -q ../app; echo dirty >app/a`,
  "a shallow clone": `${UPSTREAM}; git clone -q --depth 1 "file://$PWD/upstream" app`,
  "a clone that borrows its objects": `${UPSTREAM}; git clone -q --shared upstream app`,
  "a sparse clone": `${UPSTREAM}; git clone -q upstream app; cd app; git sparse-checkout set --sparse-index in; echo 3 >in/x`,
  "no commits": "git init -q app; cd app; seq 20 >numbers; echo a >a; git add a",
  "no index": "git init -q app; cd app; seq 20 >numbers",
  "a detached HEAD": `${NEW_APP}; git checkout -q --detach; echo b >a; git commit -qam loose`,
  "a merge under way": `${DIVERGED}; git merge side >/dev/null || true; git branch -qD side`,
  "a rebase under way": `${DIVERGED}; git rebase side >/dev/null 2>&1 || true`,
  "SHA-256": `export GIT_DEFAULT_HASH=sha256; ${NEW_APP}; echo dirty >a`,
  "a split index": `${NEW_APP}; git config core.splitIndex true; git config feature.manyFiles true; echo b >b; git add b`,
  "files that have become folders and links": `${NEW_APP}; mkdir d; echo x >d/x; git add d; git commit -qm d
    mv d e; ln -s e d; rm a; mkdir a; echo x >a/x`,
};

test.each(Object.entries(KINDS))("%s makes the round trip", async (_kind, script) => {
  const laptop = laptopOf(host);
  laptop.sh(script);
  const original = laptop.sh(DESCRIBE_REPOSITORY, "app");
  const session = await laptop.create();
  expect(await session.sh(DESCRIBE_REPOSITORY)).toBe(original);
  // The hints in brackets tell whether a merge or a rebase is under way.
  const hints = "git status | grep '(' || true";
  expect(await session.sh(`git gc -q; git fsck --no-dangling; ${hints}`)).toBe(laptop.sh(hints, "app"));
  expect(await laptop.ok(["diff", session.id])).toBe("");

  await session.sh("sed -i 's/^2$/two/' numbers; echo new >new");
  laptop.sh("sed -i 's/^19$/nineteen/' numbers", "app");
  const result = JSON.parse(await laptop.ok(["pull", session.id, "--apply", "--json"]));
  expect(result).toMatchObject({ updated: true, appliedFiles: 2 });
  expect(laptop.sh("grep '[a-z]' numbers; cat new; git fsck --no-dangling 2>/dev/null", "app")).toBe(
    "two\nnineteen\nnew",
  );
  expect(await session.unpulled()).toEqual({ projects: [], uncertain: false });
});

test.each(["blob:none", "tree:0"])("a sparse clone with the filter %s needs nothing of its remote", async (filter) => {
  const laptop = laptopOf(host);
  laptop.sh(`${UPSTREAM}; git clone -q --sparse --filter=${filter} "file://$PWD/upstream" app
    git -C app sparse-checkout set in; mv upstream away; echo dirty >app/a`);
  const session = await laptop.create();
  expect(await session.sh("ls; git status -s; git log --format=%s")).toBe("a\nin\nnumbers\n M a\nthird\nsecond\nfirst");
  await session.sh("echo 3 >in/x; git commit -qm fourth in; mkdir out; echo new >out/new");
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh("cat in/x out/*", "app")).toBe("3\nnew");
});

test("a change outside the local sparse checkout is written all the same", async () => {
  const laptop = laptopOf(host);
  laptop.sh(KINDS["a sparse clone"]);
  const session = await laptop.create();
  await session.sh("git sparse-checkout add out; echo changed >out/x");
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh("cat out/x", "app")).toBe("changed");
});

test("from a subfolder the whole repository goes, but an ignored one goes alone", async () => {
  const laptop = laptopOf(host);
  laptop.sh(
    `${NEW_APP}; printf '.env\nscratch\n' >.gitignore; mkdir sub scratch; echo x | tee sub/x sub/.env >scratch/y`,
  );
  const session = await laptop.create(["--from", ".", "--include", ".env"], "app/sub");
  expect(await session.sh('basename "$PWD"; ls -A sub; echo b >a')).toBe("app\n.env\nx");
  await laptop.ok(["pull", session.id, "--apply"], "app/sub");
  expect(laptop.sh("cat app/a")).toBe("b");
  expect(await (await laptop.create(["--from", "app/scratch"])).sh('basename "$PWD"; ls -A')).toBe("scratch\ny");
});

test("submodules and other inner repositories go along, and their work comes back", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${UPSTREAM}; ${NEW_APP}; git submodule -q add ../upstream libs/one; git submodule -q add ../upstream two
    git commit -qm submodules; git submodule -q deinit two; echo dirty >libs/one/a; git init -q inner; echo x >inner/x`);
  const describe = `git submodule status; git status -s; cat inner/x; cd libs/one; ${DESCRIBE_REPOSITORY}`;
  const session = await laptop.create();
  expect(await session.sh(describe)).toBe(laptop.sh(describe, "app"));
  expect(await session.unpulled()).toEqual({ projects: [], uncertain: false });

  await session.sh("echo y >inner/x; git init -q new; cd libs/one; echo 3 >in/x; git commit -qm fourth in");
  const { stdout, stderr } = await laptop.run(["diff", session.id]);
  expect(stdout.match(/^\+\+\+ .*/gm)).toEqual(["+++ b/libs/one", "+++ b/libs/one/in/x", "+++ b/inner/x"]);
  expect(stderr).toContain("New repositories are left out: app/new.");
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh(`cat inner/x libs/one/{a,in/x}; git -C libs/one log -1 --format=%s ${session.branch}`, "app")).toBe(
    "y\ndirty\n3\nfourth",
  );

  await session.sh("git submodule -q absorbgitdirs; git submodule -q deinit -f libs/one");
  const afterRemoval = await laptop.run(["pull", session.id, "--apply"]);
  expect(afterRemoval).toMatchObject({ code: 0, stderr: expect.stringContaining("app/libs/one is no longer") });
  expect(laptop.sh("cat app/libs/one/a")).toBe("dirty");
});

test("with autocrlf the session has LF, and the laptop keeps CRLF", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${NEW_APP}; git config core.autocrlf true; rm a numbers; git checkout -q .; printf 'b\\r\\n' >>a`);
  const session = await laptop.create();
  expect(await session.sh("cat -v a; echo c >>a")).toBe("a\nb");
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh("cat -v app/a")).toBe("a^M\nb^M\nc^M");
});

test("Git LFS files arrive with their contents, and count as changed only when they are", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${NEW_APP}; git lfs install --local; git lfs track '*.bin'
    for name in kept edited dirty; do head -c 300000 /dev/urandom >$name.bin; done; git add .; git commit -qm large
    echo more >>dirty.bin`);
  const session = await laptop.create();
  const describe = "touch *.bin; cksum *.bin; git status -s";
  expect(await session.sh(describe)).toBe(laptop.sh(describe, "app"));
  expect(await laptop.ok(["diff", session.id])).toBe("");
  const edited = await session.sh("echo more >>edited.bin; cksum *.bin");
  expect(JSON.parse(await laptop.ok(["pull", session.id, "--apply", "--json"])).appliedFiles).toBe(1);
  expect(laptop.sh("cksum *.bin", "app")).toBe(edited);
});

test("a change that git was told to overlook stays at home, and a pull merges with it", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${NEW_APP}; git update-index --skip-worktree numbers; git update-index --assume-unchanged a
    echo secret | tee -a a >>numbers`);
  const session = await laptop.create();
  await session.sh("! grep -r secret .; sed -i 's/^2$/two/' numbers");
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh("grep '[a-z]' numbers", "app")).toBe("two\nsecret");
});

test("the base outlives a restored snapshot and a deleted .git", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${NEW_APP}; echo dirty >a`);
  const session = await laptop.create();
  await session.sh("echo one >one");
  await laptop.ok(["snapshots", "create", session.id, "early"]);
  await session.sh("echo two >two; git add two; git commit -qm two");
  await laptop.ok(["pull", session.id, "--apply"]);
  await laptop.ok(["snapshots", "restore", session.id, "early", "--yes"]);
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh("ls app")).toBe("a\nnumbers\none");
  await session.sh("rm -rf .git");
  expect(await laptop.ok(["diff", session.id, "--stat"])).toMatch(/^one \| 1 \+\n 1 file changed/);
});

test("a checked-out branch moves forward, --again applies what was undone, and other branches count as work", async () => {
  const laptop = laptopOf(host);
  laptop.sh(NEW_APP);
  const session = await laptop.create();
  await session.sh("echo b >a; git commit -qam b");
  await laptop.ok(["pull", session.id, "--apply"]);
  expect(laptop.sh(`git rev-parse ${session.branch}; git checkout -q .`, "app")).toBe(
    await session.sh("git rev-parse HEAD"),
  );
  await laptop.ok(["pull", session.id, "--apply", "--again"]);
  expect(laptop.sh(`cat a; git checkout -qf ${session.branch}`, "app")).toBe("b");

  await session.sh("git checkout -qb side; git commit -qm side --allow-empty; git checkout -q main; echo c >a");
  expect((await laptop.run(["pull", session.id, "--apply"])).stderr).toContain("not checked out is left out: side.");
  expect(laptop.sh("cat a; git status -s", "app")).toBe("c");
  expect((await session.unpulled()).projects).toEqual(["app"]);
});

test("a session that resets has changed the files, and the pull says how to get back what that undoes", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${NEW_APP}; echo b >b; git add b; git commit -qm b; echo precious >a`);
  const session = await laptop.create();
  await session.sh("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now");
  const { stderr } = await laptop.run(["pull", session.id, "--apply"]);
  expect(stderr).toContain("has undone your uncommitted changes to a. `git show refs/netclode/before-apply:PATH`");
  expect(laptop.sh("ls; cat a; git show refs/netclode/before-apply:a", "app")).toBe("a\nnumbers\na\nprecious");
});

test("a commit that git's checks refuse leaves the local repository as it was", async () => {
  const laptop = laptopOf(host);
  laptop.sh(NEW_APP);
  const session = await laptop.create();
  await session.sh(String.raw`tree=$(printf '040000 tree %s\t.git\n' $(git rev-parse HEAD^{tree}) | git mktree)
    git update-ref HEAD $(git commit-tree -p HEAD -m bad $tree)`);
  const before = laptop.sh("find app -type f | sort");
  const result = await laptop.run(["pull", session.id, "--apply"]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("contains '.git'") });
  expect(laptop.sh("find app -type f | sort")).toBe(before);
});

test("a terminal shows a copy's progress, and no escape sequence of a patch", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`${NEW_APP}; head -c 30000000 /dev/urandom >large`);
  const create = laptop.user.onTerminal(["sessions", "create", "--name", "shown", "--from", `${laptop.path}/app`]);
  host.deleteLater("shown");
  expect(await create.exited).toBe(0);
  expect(create.raw).toMatch(/Sending app: \d+% of/);
  await host.ok("exec", "shown", "--", "sh", "-c", String.raw`printf '\033]52;c;eA==\007\n' >a`);
  const diff = host.onTerminal(["diff", "shown"]);
  expect(await diff.exited).toBe(0);
  expect(diff.text()).toContain("-a\n+\ufffd]52;c;eA==\ufffd");
});

test("a session that has stopped without a pause may have work", async () => {
  const laptop = laptopOf(host);
  laptop.sh(NEW_APP);
  const session = await laptop.create();
  await laptop.ok(["sessions", "pause", session.id]);
  expect(await session.unpulled()).toEqual({ projects: [], uncertain: false });
  await session.sh("echo b >a");
  process.kill(host.sandboxProcess(session.id).pid, "SIGKILL");
  await expect.poll(session.unpulled).not.toEqual({ projects: [], uncertain: false });
});
