// A program on a real PTY, with an emulator that stands for the user's terminal and answers its queries.
import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { expect, onTestFinished } from "vitest";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";

/** The sandbox's prompt, as the last thing on the screen. */
export const PROMPT = /[$#] ?$/;

export interface PtyOptions {
  env?: NodeJS.ProcessEnv;
  cols?: number;
  rows?: number;
}

/** Make one only inside a test. It is killed when the test ends. */
export class PtyProgram {
  readonly emulator;
  readonly pty;
  /** The exit code, or 128 + n for a signal, once all output has been drawn. */
  readonly exited: Promise<number>;
  /** Every byte that it has written, one character each. */
  raw = "";
  hasExited = false;
  /** The id of the program, not of its wrapper. It is zero until the program has started. */
  pid = 0;

  constructor([program, ...args]: string[], { env = process.env, cols = 100, rows = 30 }: PtyOptions = {}) {
    this.emulator = new xterm.Terminal({ cols, rows, scrollback: 30_000, allowProposedApi: true, logLevel: "off" });
    setUpXterm(this.emulator);
    // node-pty can lose a program's last output, so a wrapper holds the terminal open until that has been read.
    const wrapper =
      'exec 3<&0; "$@" <&3 3<&- & printf "\\033]7777;pid;%s\\007" $!; wait $! 2>/dev/null; printf "\\033]7777;exit;%s\\007" $?; exec sleep 600';
    this.pty = spawn("/bin/sh", ["-c", wrapper, "sh", program, ...args], {
      env,
      cols,
      rows,
      name: env.TERM ?? "xterm-256color",
      encoding: null,
    });
    this.exited = new Promise((resolve) => {
      this.emulator.parser.registerOscHandler(7777, (data) => {
        const [what, value] = data.split(";");
        if (what === "pid") this.pid = Number(value);
        else {
          this.hasExited = true;
          resolve(Number(value));
        }
        return true;
      });
    });
    const decoder = new TextDecoder();
    this.pty.onData((data: Buffer) => {
      this.raw += data.toString("latin1");
      this.emulator.write(`\0${decoder.decode(data, { stream: true })}`);
    });
    this.emulator.onData((reply) => this.pty.write(reply));
    onTestFinished(() => {
      process.kill(-this.pty.pid, "SIGKILL");
    });
  }

  type(keys: string | Buffer) {
    this.pty.write(keys);
  }

  resize(cols: number, rows: number) {
    this.emulator.resize(cols, rows);
    this.pty.resize(cols, rows);
  }

  /** The scrollback and the screen, with wrapped rows joined and no trailing blanks. */
  text(fromRow = 0) {
    const { active } = this.emulator.buffer;
    let text = "";
    for (let y = fromRow; y < active.length; y++) {
      const row = active.getLine(y).translateToString(true);
      text += active.getLine(y + 1)?.isWrapped ? row : `${row.trimEnd()}\n`;
    }
    return text.trimEnd();
  }

  screen() {
    return this.text(this.emulator.buffer.active.baseY);
  }

  /** Waits until the screen shows `expected`. */
  async waitFor(expected: string | RegExp) {
    await expect.poll(() => this.screen()).toMatch(expected);
  }

  /** Runs a command at the prompt, and returns the lines that it printed. */
  async run(command: string) {
    const mark = `#${Math.random().toString(36).slice(2, 8)}`;
    await this.waitFor(PROMPT);
    this.type(`${command} ${mark}\r`);
    const printed = new RegExp(`${mark}\\n([^]*?)\\n?[^\\n]*[$#]$`);
    await expect.poll(() => this.text()).toMatch(printed);
    return printed.exec(this.text())[1];
  }

  /** Presses Ctrl+] and expects a clean detach. */
  async detach() {
    this.type("\x1d");
    expect(await this.exited).toBe(0);
  }
}
