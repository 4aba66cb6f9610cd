// What `netclode shell` does on every backend. The local and the cluster tests both run it.
import { describe, expect, test } from "vitest";
import { PROMPT } from "../support/pty-program.js";
import type { User } from "../support/user.js";

export function shellSuite(getUser: () => User) {
  describe("netclode shell", () => {
    test("makes a session and shows its prompt with no keypress; Ctrl+] detaches, and the printed command reattaches", async () => {
      const user = getUser();
      const first = await user.shell([]);
      const [, id] = /Created session \S+ \((\w+)\)/.exec(first.text());
      user.deleteLater(id);
      await first.run("kept=$((6 * 7)); echo before");
      await first.detach();

      const [, args] = /Reattach with: netclode shell (.*)/.exec(first.text());
      const second = await user.shell(args.split(" "));
      expect(second.screen()).toContain("\nbefore\n");
      expect(await second.run("echo $kept")).toBe("42");
      second.type("\x04");
      expect(await second.exited).toBe(0);
    });

    test("runs bash as agent in the workspace, with UTF-8 and 256 colours whatever the client has", async () => {
      const user = getUser();
      const id = await user.session();
      const shell = await user.with({ TERM: "no-such-terminal", LANG: undefined, LC_ALL: undefined }).shell([id]);
      expect(await shell.run("echo $(id -un) $PWD $HOME $SHELL $TERM $(locale charmap) $(tput colors)")).toBe(
        "agent /agent/workspace /agent /bin/bash xterm-256color UTF-8 256",
      );
      expect(await shell.run("echo $PATH")).toMatch(/^\/agent\/\.local\/share\/mise\/shims:/);
      expect(await shell.run("ls -d ~/workspace ~/.local/share/mise ~/.cache ~/.claude | wc -l")).toBe("4");
    });

    test("the shell inherits none of the agent's settings or descriptors, and `pgrep node` misses the agent", async () => {
      const user = getUser();
      const id = await user.session();
      await user.shell([id, "--terminal", "other"]);
      const shell = await user.shell([id]);
      expect(await shell.run("env")).not.toMatch(/^(NETCLODE(?!_SESSION=|_TERMINAL=)|NODE_|KUBERNETES)/m);
      expect((await shell.run("ls /proc/$$/fd | cat")).split("\n")).toEqual(["0", "1", "2", "255"]);
      expect(await shell.run("cat /proc/[0-9]*/comm")).not.toContain("node");
    });

    test("the shell is spawned by the first attach, at its size, and follows the window", async () => {
      const user = getUser();
      const id = await user.session();
      expect(await user.json("terminals", "list", id)).toEqual([]);
      const shell = await user.shell([id], { cols: 132, rows: 43 });
      expect(await shell.run("stty size")).toBe("43 132");
      shell.resize(90, 20);
      await expect
        .poll(() => user.json("terminals", "list", id))
        .toMatchObject([{ name: "main", cols: 90, rows: 20, viewers: 1 }]);
      expect(await shell.run("stty size")).toBe("20 90");
    });

    test("a new shell has its viewer's size in pixels, and a long line that is sent reaches `cat` whole", async () => {
      const user = getUser();
      const id = await user.session();
      const { terminals } = user.client();
      await terminals.attach(id, { size: { cols: 100, rows: 30, pixelWidth: 1000, pixelHeight: 600 }, onOutput() {} });
      const printSize = String.raw`perl -le 'ioctl STDIN, 0x5413, $s = "\0" x 8; print join " ", unpack "S4", $s'`;
      await terminals.send(id, `${printSize}; stty -echo; cat | wc -c\r${"x".repeat(6000)}\r\x04`);
      await expect.poll(() => terminals.peek(id)).toMatch(/\n30 100 1000 600\n6001\n/);
    });

    test("leaves with the shell's code, and the next attach has a new shell with the history", async () => {
      const user = getUser();
      const id = await user.session();
      const first = await user.shell([id]);
      await first.run("mark=remembered");
      first.type("exit 7\r");
      expect(await first.exited).toBe(7);
      expect(first.raw).toContain("\x1b]9999;pty-exit;7\x07");

      const second = await user.shell([id]);
      expect(await second.run('echo "[$mark]"')).toBe("[]");
      expect(await second.run("history")).toContain("mark=remembered");
      second.type("kill -9 $$\r");
      expect(await second.exited).toBe(137);
    });

    test("a pause tells the attached client, and keeps files, modes, history and --env", async () => {
      const user = getUser();
      const id = await user.session({ env: { SECRET: "a 'b' $c" } });
      const first = await user.shell([id]);
      await first.run("(umask 077; echo private > ~/note)");
      await user.ok("sessions", "pause", id);
      await user.ok("sessions", "pause", id);
      expect(await first.exited).toBe(255);
      expect(first.text()).toContain("was paused");
      expect(await user.json("sessions", "get", id)).toMatchObject({ status: "paused" });

      const second = await user.shell([id]);
      expect(await second.run('stat -c %a ~/note; cat ~/note; echo "$SECRET"')).toBe("600\nprivate\na 'b' $c");
      expect(await second.run("history")).toContain("umask 077");
      expect(await user.ok("ls", "--json")).not.toContain("SECRET");
    });

    test("deleting the session ends the attached client with the reason", async () => {
      const user = getUser();
      const id = await user.session();
      const shell = await user.shell([id]);
      await user.ok("sessions", "delete", id, "--yes");
      expect(await shell.exited).toBe(255);
      expect(shell.text()).toContain("was deleted");
      expect((await user.json("ls")).map((session) => session.id)).not.toContain(id);
    });

    test("when the agent is killed the client is told, and the session returns with its files", async () => {
      const user = getUser();
      const id = await user.session();
      const shell = await user.shell([id]);
      await shell.run("echo safe > file");
      shell.type("kill -9 $PPID\r");
      expect(await shell.exited).toBe(255);
      expect(shell.text()).toMatch(/netclode: .*(killed|memory)/i);
      expect(await (await user.shell([id])).run("cat file")).toBe("safe");
    });

    test("orphans are reaped", async () => {
      const user = getUser();
      const shell = await user.shell([await user.session()]);
      await shell.run("for i in $(seq 50); do (sleep .1 &); done");
      await expect.poll(() => shell.run("cat /proc/[0-9]*/comm 2>/dev/null | grep -c sleep")).toBe("0");
      await shell.waitFor(PROMPT);
    });
  });
}
