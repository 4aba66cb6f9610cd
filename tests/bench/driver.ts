// Drives a program on a real PTY, doing as little as it can with the output.
import { spawn } from "node-pty";

/** How the sandbox's own prompt ends. The other contestants are given the same one. */
export const PROMPT = "$ ";
const TIMEOUT_MS = 120_000;

export class Driver {
  readonly exited: Promise<number>;
  readonly pid: number;
  /** Bytes a millisecond at which it reads, or zero for as fast as it can. */
  readRate = 0;
  private readonly pty;
  private waiter: { text: string; tail: string; resolve(): void } | undefined;
  private readDebtMs = 0;

  constructor([program, ...args]: string[], env: NodeJS.ProcessEnv) {
    this.pty = spawn(program, args, { env, cols: 120, rows: 40, name: "xterm-256color", encoding: null });
    this.exited = new Promise((resolve) => this.pty.onExit(({ exitCode }) => resolve(exitCode)));
    this.pid = this.pty.pid;
    this.pty.onData((data: Buffer) => {
      this.match(data);
      if (this.readRate > 0) this.throttle(data.length);
    });
  }

  /** Types `keys`, and returns how many milliseconds pass until `text` has been printed. */
  async until(text: string, keys = "") {
    const startedAt = performance.now();
    let timer: NodeJS.Timeout;
    await new Promise<void>((resolve, reject) => {
      this.waiter = { text, tail: "", resolve };
      timer = setTimeout(
        () => reject(new Error(`${JSON.stringify(text)} never came after ${JSON.stringify(this.waiter.tail)}`)),
        TIMEOUT_MS,
      );
      if (keys) this.pty.write(keys);
    });
    const ms = performance.now() - startedAt;
    clearTimeout(timer);
    return ms;
  }

  /** Runs a command at the prompt, and returns how long it took. */
  run(command: string) {
    return this.until("done:2", `${command}; echo done:$((1+1))\r`);
  }

  async close(keys = "exit\r") {
    this.pty.write(keys);
    await this.exited;
  }

  private match(data: Buffer) {
    const { waiter } = this;
    if (!waiter) return;
    const isFound = data.includes(waiter.text) || (waiter.tail + data.toString("latin1", 0, 16)).includes(waiter.text);
    waiter.tail = (waiter.tail + data.toString("latin1", Math.max(0, data.length - 80))).slice(-80);
    if (!isFound) return;
    this.waiter = undefined;
    waiter.resolve();
  }

  private throttle(bytes: number) {
    this.readDebtMs += bytes / this.readRate;
    if (this.readDebtMs < 2) return;
    const pausedAt = performance.now();
    this.pty.pause();
    setTimeout(() => {
      this.readDebtMs -= performance.now() - pausedAt;
      this.pty.resume();
    }, this.readDebtMs);
  }
}
