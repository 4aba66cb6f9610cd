// Snapshots, restores and forks on a disk of 30 MB.
import { expect, test } from "vitest";
import { statusReport } from "../support/puppet.js";
import { onSmallDisk } from "../support/small-disk.js";

/** Session "one" has a snapshot "good", whose `file` says "old". `fill KB` leaves that much of the disk free. */
const SET_UP = `n sessions create --name one >/dev/null
  run() { n exec one -- sh -c "$1"; }
  free() { df -k --output=avail "$NETCLODE_HOME" | tail -1; }
  fill() { head -c $((($(free) - $1) * 1024)) /dev/zero >>"$NETCLODE_HOME/filler" 2>/dev/null; }
  names() { n snapshots list one --json | grep -o '"name": *"[^"]*' | cut -d'"' -f4 | xargs; }
  run 'echo old >file; head -c 2000000 /dev/urandom >data'; n snapshots create one good >/dev/null`;

const onDisk = (script: string, variables = {}) => onSmallDisk(`${SET_UP}\n${script}`, { megabytes: 30, variables });

test("a snapshot that does not fit is refused, and gives back the space that it took", async () => {
  const output = await onDisk(`run 'echo new >file; head -c 15000000 /dev/urandom >large'
    before=$(free); n snapshots create one second; echo "exit $?"
    echo "lost $(((before - $(free)) / 100))00 KB; has $(names)"
    run 'rm large'; n snapshots restore one good >/dev/null; run 'cat file'`);
  expect(output).toMatch(/disk (is full|would be left free)\. Delete files or snapshots/);
  expect(output).toContain("exit 1\nlost 000 KB; has good\nold\n");
});

test("on a full disk a restore needs --force, and then frees the space itself", async () => {
  const output = await onDisk(`run 'echo new >file; cat /dev/urandom >runaway' >/dev/null
    n snapshots restore one good; echo "exit $?"; run 'cat file'
    n snapshots restore one good --force; echo "exit $?"; run 'cat file; ls'; names`);
  expect(output).toMatch(
    /Nothing was restored, since the snapshot that would undo it cannot be taken.*--force.*\nexit 1\nnew\n/,
  );
  expect(output).toContain("This restore cannot be undone.");
  expect(output).toContain("exit 0\nold\ndata\nfile\ngood\n");
});

test("a restore that runs out of space names the command that puts the files back", async () => {
  const output = await onDisk(`run 'echo new >file; rm data'; fill 1200
    n snapshots restore one good; echo "exit $?"
    n snapshots list one
    n snapshots restore one before-restore-1 >/dev/null; run 'cat file; ls'
    rm "$NETCLODE_HOME/filler"; n snapshots restore one good >/dev/null; run 'cat file; wc -c <data'`);
  expect(output).toMatch(/disk is full.*\n.*: netclode snapshots restore one before-restore-1\nexit 1\n/);
  expect(output).toMatch(/A restore was cut short.*: netclode snapshots restore one before-restore-1\n/);
  expect(output).toContain("new\nfile\nold\n2000000\n");
});

test("on a full disk, deleting a snapshot frees its space", async () => {
  const output = await onDisk(`run 'rm data'; n snapshots create one small >/dev/null; fill 0
    n snapshots delete one good --yes; echo "free $(($(free) / 1000)) MB; has $(names)"`);
  expect(output).toContain("free 1 MB; has small\n");
});

test("a fork that does not fit leaves no session and no file", async () => {
  const output = await onDisk(`fill 1500; before=$(free); n sessions create --name two --fork one; echo "exit $?"
    ls "$NETCLODE_HOME/sessions" -A | wc -l; echo "lost $(((before - $(free)) / 100))00 KB"`);
  expect(output).toMatch(/Its files could not be copied\. .*disk/);
  expect(output).toMatch(/it was deleted\.\nexit \d+\n1\nlost 000 KB/);
});

test("automatic snapshots stop while a tenth of the disk is free, say so, and go on once there is room", async () => {
  const output = await onDisk(
    `turn() { run "echo $1 >file"; n terminals start one -t $1 -- sh -c 'printf %s "$0"; sleep 60' "$DONE" >/dev/null; }
    within() { for try in $(seq 100); do eval "$1" && return; sleep 0.2; done; }
    fill 2500; turn first; within 'n ls | grep -o "Automatic snapshots have stopped"'
    n snapshots list one; n snapshots create one manual >/dev/null
    rm "$NETCLODE_HOME/filler"; turn second; within '! n ls | grep -q Automatic'; echo "has $(names)"`,
    { DONE: statusReport("done"), NETCLODE_AUTO_SNAPSHOTS: "1s" },
  );
  expect(output).toMatch(/^Automatic snapshots have stopped\n/);
  expect(output).toMatch(/Automatic snapshots have stopped\. Less than 2\.9 MiB of the session's disk would be left/);
  expect(output).toContain("has good manual auto-1\n");
});
