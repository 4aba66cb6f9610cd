// The predictor between a scripted program and an emulator, on a clock of the test's own.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Painter } from "#lib/terminal/painter.js";
import { coreOf } from "#lib/terminal/xterm-internals.js";
import { drawingOf } from "#tests/support/arbitraries.js";
import { TestEmulator } from "#tests/support/emulator.js";
import { Predictor } from "./predictor.js";

const LEFT = "\x1b[D";
const RIGHT = "\x1b[C";
const BACKSPACE = "\x7f";
const PASTE_MODE = "\x1b[?2004h";

class Rig {
  readonly screen: TestEmulator;
  /** Gets the output alone. */
  readonly plain: TestEmulator;
  readonly predictor: Predictor;
  /** All that the predictor has added to the output. */
  added = "";
  now = 0;
  private readonly decoder = new TextDecoder();
  private typedOffset = 0;
  private writtenOffset = 0;
  private canonicalOffset = 0;

  constructor(prompt = `${PASTE_MODE}$ `, size = { cols: 20, rows: 4 }) {
    this.screen = new TestEmulator(size);
    this.plain = new TestEmulator(size);
    this.predictor = new Predictor(() => this.now);
    this.predictor.noteShadow(new Uint8Array(), size, 0);
    this.print(prompt).report();
  }

  get row() {
    return this.screen.cursorRow();
  }

  cell(x: number) {
    const { active } = this.screen.terminal.buffer;
    return active.getLine(active.baseY + active.cursorY).getCell(x);
  }

  type(...keys: string[]) {
    for (const key of keys) {
      this.typedOffset += Buffer.byteLength(key);
      this.add(this.predictor.noteInput(Buffer.from(key), this.typedOffset));
    }
    return this;
  }

  /** The keys so far reach the program, or only `bytes` more of them. */
  deliver(bytes = this.typedOffset - this.writtenOffset) {
    this.writtenOffset += bytes;
    return this;
  }

  print(output: string | Uint8Array) {
    const data = Buffer.from(output);
    const { before, after } = this.predictor.noteOutput(data, this.writtenOffset);
    this.add(before);
    const text = this.decoder.decode(data, { stream: true });
    // The emulator's own `write` would part a mark from the letter that came in the write before.
    for (const { terminal } of text ? [this.screen, this.plain] : []) coreOf(terminal).writeSync(text);
    this.add(after);
    return this;
  }

  report(isCanonical = false) {
    if (isCanonical) this.canonicalOffset = this.writtenOffset;
    const report = { settledOffset: this.writtenOffset, isCanonical, canonicalOffset: this.canonicalOffset };
    this.add(this.predictor.noteReport(report, this.writtenOffset));
    return this;
  }

  /** A whole round trip of one key. */
  echo(key: string, output = key) {
    return this.type(key).deliver().print(output).report();
  }

  wait(ms: number) {
    this.now += ms;
    this.add(this.predictor.refresh());
    return this;
  }

  add(text: string) {
    this.added += text;
    if (text) this.screen.write(text);
  }
}

describe("guesses", () => {
  test("show once a key has been proved, and make way for the echo", () => {
    const rig = new Rig().type("l", "s");
    expect(rig.row).toBe("$ |");
    expect(rig.deliver(1).print("l").row).toBe("$ l|");
    expect(rig.report().row).toBe("$ ls|");
    expect(rig.type(" ", "日", "x", BACKSPACE).row).toBe("$ ls 日|");
    expect(rig.deliver(1).print("s").row).toBe("$ ls 日|");
    expect(rig.type(LEFT, LEFT, "a", RIGHT).row).toBe("$ lsa |日");
    expect(rig.type(BACKSPACE, BACKSPACE).row).toBe("$ ls|日");
  });

  test("move the text after the caret, but neither a suggestion nor a border", () => {
    expect(new Rig(`${PASTE_MODE}$ end\b\b\b`).echo("a", "\x1b[@a").type("b").row).toBe("$ ab|end");
    expect(new Rig().echo("g", "git log\x1b[4G").type("i", "t").row).toBe("$ git| log");
    expect(new Rig(`${PASTE_MODE}│     │\x1b[3G`).echo("a").type(..."bcdef").row).toBe("│ abcd|│");
  });

  test("replace a placeholder, and stop at a prompt that ends in a no-break space", () => {
    const emptied = () =>
      new Rig(`${PASTE_MODE}❯\u00a0`).echo("a").echo(BACKSPACE, "\b\x1b[2mAsk me\x1b[m   tip\x1b[3G");
    expect(emptied().type("h", "i").row).toBe("❯\u00a0hi|       tip");
    expect(emptied().type(LEFT).row).toBe("❯\u00a0|Ask me   tip");
  });

  test("stop at the prompt, at the end of the text and before the last column", () => {
    expect(new Rig().echo("a").type(BACKSPACE, BACKSPACE, "b").row).toBe("$ |");
    expect(new Rig().echo("a").type(RIGHT, "b").row).toBe("$ a|");
    const rig = new Rig().echo("a").type(..."0123456789abcdefghij");
    expect(rig.screen.rows()).toEqual(["$ a0123456789abcdef"]);
  });

  test("take the text's colours, and carry along a cursor that the program draws", () => {
    const rig = new Rig(`${PASTE_MODE}\x1b[?25l> \x1b[7m \x1b[m\b`)
      .echo("a", "\x1b[31;44ma\x1b[0;7m \x1b[m\b")
      .type("b");
    const looks = [3, 4].map((x) => [
      rig.cell(x).getChars(),
      rig.cell(x).getBgColor(),
      Boolean(rig.cell(x).isInverse()),
    ]);
    expect(looks).toEqual([
      ["b", 4, false],
      [" ", -1, true],
    ]);
  });

  test("follow a prompt that moves to another row, and wait for the end of a frame or a sequence", () => {
    const rig = new Rig().echo("a").type("b");
    expect(rig.print("\r\x1b[Knews\r\n$ a").screen.rows()).toEqual(["news", "$ ab"]);
    expect(rig.print("\x1b[?2026h").row).toBe("$ a|");
    expect(rig.print("\x1b[?2026l").row).toBe("$ ab|");
    expect(rig.print("\x1b[3").type("c").row).toBe("$ a|");
    expect(rig.print("1m").row).toBe("$ abc|");
  });

  test("are underlined when their echo is late, and stay until it is known to be wrong", () => {
    const rig = new Rig().echo("a").type("b");
    expect(rig.cell(3).isUnderline()).toBeFalsy();
    expect(rig.wait(60_000).cell(3).isUnderline()).toBeTruthy();
    expect(rig.deliver().report().wait(100).row).toBe("$ ab|");
    expect(rig.wait(100).type("c").row).toBe("$ a|");
  });

  test("keep ahead of a program whose echoes lag behind the keys", () => {
    const rig = new Rig().type("a", "b", "c").deliver().report().wait(400);
    expect(rig.print("a").row).toBe("$ a|");
    expect(rig.print("b").type("d", "e").row).toBe("$ abcde|");
    expect(rig.deliver().report().wait(150).print("c").wait(150).print("d").wait(150).row).toBe("$ abcde|");
  });

  test.each(["\x1b[5b", "\u0301"])("do not part a character from the %j that follows it", (rest) => {
    const rig = new Rig().echo("a").type("e", "z").deliver(1).print("e").print(rest).deliver().report().wait(200);
    expect(stateOf(rig.screen)).toEqual(stateOf(rig.plain));
  });

  test("do not come back on the next prompt", () => {
    const rig = new Rig().echo("a").echo(BACKSPACE, "\b\x1b[K").type("l", "s", "\r");
    expect(rig.row).toBe("$ ls|");
    expect(rig.deliver().print("ls\r\n$ ").row).toBe("$ |");
  });

  test("survive more keys than are kept, and start again after them", () => {
    const rig = new Rig().echo("a").type(..."b".repeat(300));
    expect(rig.row).toBe("$ a|");
    expect(rig.deliver().print("\r\n$ ").report().wait(200).echo("c").type("d").row).toBe("$ cd|");
  });
});

describe("nothing is shown", () => {
  const afterCommand = () => new Rig().echo("a").echo("\r", "\r\n\x1b[?2004l");
  const expectHidden = (rig: Rig) => expect(rig.type("Q").wait(1).added).not.toContain("Q");

  test("at a prompt that prints nothing, or a mask, even if the mask is typed", () => {
    expectHidden(afterCommand().print("Password: ").echo("p", ""));
    for (const mask of "*•x#") expectHidden(afterCommand().print("Password: ").echo("p", mask).echo(mask));
  });

  test("after the kernel's echo of keys that were typed before the prompt", () => {
    expectHidden(afterCommand().print("wait ").type("p").deliver().print("p").report(true).report());
  });

  test("after the echo of a terminal behind a program that the agent does not know", () => {
    expectHidden(afterCommand().echo("p").echo("a").echo("s"));
  });

  test("when the prompt happens to end in the key", () => {
    expectHidden(afterCommand().type("N").deliver().print("PIN").report());
  });

  test("when the terminal turns canonical, or a prompt arrives, with no key to cause it", () => {
    expectHidden(new Rig().echo("a").report(true));
    expectHidden(new Rig().echo("a").print("\r\nPassword: "));
  });

  test("in vim's normal mode", () => {
    const normalMode = () => new Rig(`${PASTE_MODE}ll\r`).echo("i", "").echo("l", "lll\b\b").echo("\x1b", "\b");
    expectHidden(normalMode());
    expectHidden(normalMode().echo(":", "\r\n:").echo("w").type(BACKSPACE, BACKSPACE));
    expectHidden(normalMode().echo("l", "\x1b[C"));
    expectHidden(normalMode().echo("r", "").echo("b", "b\b").echo("l", "\x1b[C"));
  });
});

/** Every cell of both screens, both cursors, the pen and the modes. An empty cell shows only its background. */
function stateOf({ terminal }: TestEmulator) {
  const styleOf = (pen) => new Painter(terminal).pen(pen).replace("\x1b[0m", "");
  const rows = [terminal.buffer.normal, terminal.buffer.alternate].flatMap((lines) =>
    Array.from({ length: lines.length }, (_, y) => {
      const line = lines.getLine(y);
      const cells = Array.from({ length: terminal.cols }, (_, x) => line.getCell(x));
      const looks = cells.map((cell) =>
        cell.getChars() ? cell.getChars() + styleOf(cell) : cell.getWidth() && cell.getBgColor(),
      );
      return JSON.stringify([line.isWrapped, looks]);
    }),
  );
  const { x, y, savedX, savedY } = coreOf(terminal).buffers.active;
  return {
    rows,
    x,
    y,
    savedX,
    savedY,
    pen: styleOf(coreOf(terminal)._inputHandler._curAttrData),
    modes: terminal.modes,
  };
}

test("a guess changes only the cursor's row, and leaves no trace", () => {
  const key = fc.constantFrom(..."ab 日é", BACKSPACE, LEFT, RIGHT);
  const oddities = [
    "日",
    "😀",
    "e\u0301",
    "\x1b7",
    "\x1b8",
    "\x1b[4h",
    "\x1b[4l",
    "\x1b(0",
    "\x1b(B",
    "\x1b[?25l",
    "│",
  ];
  const styles = [
    "\x1b[4:3;58;5;1mu\x1b[m",
    "\x1b]8;;http://a\x07",
    "\x1b]8;;\x07",
    "\x1b[?2026h",
    "\x1b[?2026l",
    "\x1b[?7l",
  ];
  const step = fc.oneof(
    fc.record({ keys: fc.array(key, { maxLength: 6 }) }),
    fc.record({ proof: fc.constantFrom(..."cdefg"), inserts: fc.boolean() }),
    fc.record({ output: drawingOf(4, ...oddities, ...styles, "\b\b"), cut: fc.nat(), during: key }),
    fc.record({ ms: fc.nat(300) }),
  );
  let runsWithGuesses = 0;
  const property = fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
    const rig = new Rig(undefined, { cols: 14, rows: 4 });
    for (const { keys, proof, inserts, output, cut, during, ms } of steps) {
      if (keys) rig.type(...keys);
      else if (proof) rig.echo("\t", "").echo(proof, inserts ? `\x1b[@${proof}` : proof);
      else if (ms !== undefined) rig.deliver().report().wait(ms);
      else {
        const bytes = Buffer.from(output);
        const at = cut % (bytes.length + 1);
        rig.print(bytes.subarray(0, at)).type(during).print(bytes.subarray(at));
      }
      const { baseY, cursorY } = rig.plain.terminal.buffer.active;
      const otherRows = ({ terminal: { buffer } }) =>
        Array.from(
          { length: buffer.active.length },
          (_, y) => y === baseY + cursorY || buffer.active.getLine(y).translateToString(),
        );
      expect(otherRows(rig.screen)).toEqual(otherRows(rig.plain));
    }
    rig.deliver().report().wait(200);
    expect(stateOf(rig.screen)).toEqual(stateOf(rig.plain));
    if (rig.added) runsWithGuesses++;
  });
  fc.assert(property, {
    seed: Number(process.env.PREDICT_SEED ?? 1),
    numRuns: Number(process.env.PREDICT_RUNS ?? 200),
  });
  expect(runsWithGuesses).toBeGreaterThan(100);
});
