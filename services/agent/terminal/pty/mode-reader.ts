// Tells whether the kernel or the program handles a terminal's keys, quickly enough to be asked at every key.
//
// Node cannot read a terminal's settings, so a perl process waits beside it, and answers each byte with one of its own.
import { type ChildProcess, spawn } from "node:child_process";

const RAW = "r";
/** It first closes what node-pty has left open across exec, or it would hold every terminal. */
const ANSWER_EACH_BYTE = `
  use POSIX qw(ICANON ECHO);
  $0 = "netclode-tty-mode";
  POSIX::close($_) for grep { $_ > 3 } map { /([0-9]+)$/ } glob "/dev/fd/*";
  my $settings = POSIX::Termios->new;
  while (sysread STDIN, my $question, 1) {
    $settings->getattr(3) or exit;
    syswrite STDOUT, $settings->getlflag & (ICANON | ECHO) ? "c" : "${RAW}";
  }`;

export class ModeReader {
  /** Unset once it has ended, or if it could not start. */
  private perl: ChildProcess | undefined;
  private answer: ((isCanonical: boolean) => void) | undefined;

  /** `fd` is the program's end of the terminal, if that is still open. */
  constructor(fd: number | undefined) {
    if (fd === undefined) return;
    try {
      this.perl = spawn("perl", ["-e", ANSWER_EACH_BYTE], {
        stdio: ["pipe", "pipe", "ignore", fd],
        env: { PATH: process.env.PATH },
        cwd: "/",
      });
    } catch {
      // The sandbox is out of memory.
      return;
    }
    this.perl.on("error", () => this.close()).on("exit", () => this.close());
    this.perl.stdin?.on("error", () => this.close());
    this.perl.stdout?.on("data", (data: Buffer) => this.answer?.(data.toString() !== RAW));
  }

  /**
   * Whether the kernel collects lines or echoes keys. It is also true if that cannot be found out, as without Perl. Ask
   * again only after the answer.
   */
  isCanonical(): Promise<boolean> {
    return new Promise((resolve) => {
      this.answer = resolve;
      if (this.perl?.stdin) this.perl.stdin.write("?");
      else resolve(true);
    });
  }

  close(): void {
    // After a failed spawn there is no id, and Node would signal the agent's own process group.
    if (this.perl?.pid) this.perl.kill("SIGKILL");
    this.perl = undefined;
    this.answer?.(true);
  }
}
