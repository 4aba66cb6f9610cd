// Follows the size of the user's window, in cells and in pixels.
//
// The kernel knows the pixels, but Node does not pass them on. So Perl, or else Python, asks for them in the
// background. The terminal itself is never asked, so there is no answer that could be mistaken for a program's.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import type { TerminalSize } from "#clients/sdk/api.js";
import { isSameWindow } from "#clients/sdk/attach/open-stream.js";
import { screenStream, windowSize } from "./window-size.js";

const TIOCGWINSZ = process.platform === "linux" && !/^(ppc|mips)/.test(process.arch) ? 0x5413 : 0x40087468;
/** Each prints the rows, columns, width and height of the terminal on descriptor 3. */
const READERS: [program: string, ...args: string[]][] = [
  [
    "perl",
    "-e",
    `open(T, "<&=3"); $s = "\\0" x 8; ioctl(T, ${TIOCGWINSZ}, $s) or die; print join(" ", unpack("S4", $s))`,
  ],
  ["python3", "-ISc", `import fcntl, struct; print(*struct.unpack("4H", fcntl.ioctl(3, ${TIOCGWINSZ}, bytes(8))))`],
];
const READER_MS = 2_000;

export class WindowWatch {
  size: TerminalSize = windowSize();
  onChange: (size: TerminalSize) => void = () => {};
  private readonly readers = process.platform !== "win32" && screenStream().isTTY ? [...READERS] : [];
  /** Resolves when the latest measurement has ended, with or without the pixels. */
  measured = Promise.resolve();
  private hasReaderWorked = false;
  private isMeasuring = false;
  /** Set when the window may have changed since the last measurement began. */
  private isStale = false;

  constructor() {
    // A change of font may alter the pixels alone, and Node reports a resize only for cells.
    screenStream().on("resize", this.refresh);
    process.on("SIGWINCH", this.refresh);
    this.refresh();
  }

  stop(): void {
    screenStream().off("resize", this.refresh);
    process.off("SIGWINCH", this.refresh);
    this.onChange = () => {};
  }

  /** The cells are reported at once, with the pixels that they would have if the font is the same. */
  private readonly refresh = (): void => {
    const { cols, rows } = windowSize();
    const { pixelWidth = 0, pixelHeight = 0, ...before } = this.size;
    this.update({
      cols,
      rows,
      pixelWidth: Math.round((pixelWidth * cols) / before.cols),
      pixelHeight: Math.round((pixelHeight * rows) / before.rows),
    });
    this.isStale = true;
    if (!this.isMeasuring) this.measured = this.measure();
  };

  private async measure(): Promise<void> {
    this.isMeasuring = true;
    while (this.isStale) {
      const [reader] = this.readers;
      if (!reader) break;
      this.isStale = false;
      const measured = await readSize(reader).catch(() => undefined);
      if (measured) {
        this.hasReaderWorked = true;
        // If the cells differ, the window has changed again, and that resize is about to be reported.
        if (measured.cols === this.size.cols && measured.rows === this.size.rows) this.update(measured);
      } else if (!this.hasReaderWorked) {
        // The program may not be installed, so try the next one.
        this.readers.shift();
        this.isStale = true;
      }
    }
    this.isMeasuring = false;
  }

  private update(size: TerminalSize): void {
    if (isSameWindow(size, this.size)) return;
    this.size = size;
    this.onChange(size);
  }
}

async function readSize([program, ...args]: (typeof READERS)[number]): Promise<TerminalSize | undefined> {
  // The terminal is passed as descriptor 3. As one of the first three it would be made blocking, for this process too.
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "ignore", screenStream().fd], timeout: READER_MS });
  child.on("error", () => {});
  const printed = child.stdout ? await text(child.stdout) : "";
  const [, rows, cols, width, height] = /^(\d+) (\d+) (\d+) (\d+)\s*$/.exec(printed) ?? [];
  if (height === undefined) return undefined;
  return { cols: Number(cols), rows: Number(rows), pixelWidth: Number(width), pixelHeight: Number(height) };
}
