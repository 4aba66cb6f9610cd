// Output with resizes in it, as seen by a viewer that stays, one that comes and goes, and one that arrives last.
import fc from "fast-check";
import { expect, test } from "vitest";
import { drawingOf, smallSize } from "#tests/support/arbitraries.js";
import { TestEmulator } from "#tests/support/emulator.js";
import { DEAF_LISTENER } from "#tests/support/output-listener.js";
import { OutputFilter } from "../output/output-filter.js";
import { OutputLog } from "../output/output-log.js";
import { SizeLog } from "../output/size-log.js";
import { PendingQueries } from "../queries/pending-queries.js";
import { Screen } from "../screen/screen.js";
import { drawScreens } from "../screen/snapshot.js";
import { Viewer } from "./viewer.js";

const FIRST_SIZE = { cols: 12, rows: 5 };

/** A terminal without its PTY, so that the test decides exactly where each resize falls. */
function source(logBytes = 65_536) {
  const log = new OutputLog(logBytes);
  const filter = new OutputFilter(log, DEAF_LISTENER);
  const screen = new Screen(log, FIRST_SIZE, () => {});
  const sizes = new SizeLog(FIRST_SIZE);
  return {
    log,
    sizes,
    exitCode: undefined,
    updateFlowControl() {},
    snapshot: async () => Buffer.from(await screen.inspect((emulator) => drawScreens(emulator, 10_000))),
    print: (text: string) => screen.noteOutput(log.end, filter.push(Buffer.from(text))),
    resize(size) {
      sizes.add(log.end, size);
      screen.resize(size);
    },
  };
}

/** Does with each frame what the page does. */
class Page {
  emulator = new TestEmulator(FIRST_SIZE);
  viewer: Viewer | undefined;
  snapshots = 0;
  private readonly client = { queries: new PendingQueries(), lastSizeSent: 0 };

  constructor(
    private readonly terminal,
    private offset: number | undefined,
  ) {}

  async attach() {
    const draw = (data, endOffset) => {
      this.emulator.write(Buffer.from(data).toString());
      this.offset = endOffset;
    };
    const resized = ({ cols, rows }) => this.emulator.resize(cols, rows);
    const snapshot = ({ data, endOffset }) => {
      this.snapshots++;
      this.emulator.write("\x1bc");
      draw(data, endOffset);
    };
    this.viewer = new Viewer(this.terminal, { output: draw, resized, snapshot }, this.client, 10_000, this.offset);
    resized(this.viewer.size);
    this.viewer.start();
    await this.terminal.snapshot();
    return this;
  }

  leave() {
    this.viewer.stop();
    this.viewer = undefined;
  }
}

test("a replay and a snapshot show what a viewer that stayed shows", async () => {
  const output = drawingOf(12, "日本", "\x1b[?2004h", "\x1b[?2004l", "\ra progress bar that is long");
  const steps = fc.array(fc.oneof(output, smallSize, fc.constant(undefined)), { maxLength: 24, size: "max" });
  await fc.assert(
    fc.asyncProperty(steps, async (all) => {
      const terminal = source();
      const [stayed, away] = await Promise.all([0, 0].map((offset) => new Page(terminal, offset).attach()));
      for (const step of all) {
        if (typeof step === "string") terminal.print(step);
        else if (step) terminal.resize(step);
        else if (away.viewer) away.leave();
        else await away.attach();
        for (const page of [stayed, away]) page.viewer?.pump();
      }
      if (!away.viewer) await away.attach();
      const late = await new Page(terminal, undefined).attach();
      expect([stayed.snapshots, away.snapshots, late.snapshots]).toEqual([0, 0, 1]);
      expect(away.emulator.appearance()).toEqual(stayed.emulator.appearance());
      expect(late.emulator.appearance()).toEqual(stayed.emulator.appearance());
    }),
    { seed: 12, numRuns: 200 },
  );
});

test.each([
  ["output", 100, 1],
  ["resizes", 1, 5000],
])("a viewer that has missed too much %s gets the present size, and then a snapshot", async (_, lines, resizes) => {
  const terminal = source(256);
  const page = await new Page(terminal, 0).attach();
  for (let line = 0; line < lines; line++) {
    terminal.print("text\r\n");
    await terminal.snapshot();
  }
  for (let count = 0; count < resizes; count++) terminal.resize({ cols: 20, rows: 7 });
  terminal.print("wider than at first");
  page.viewer.pump();
  await expect.poll(() => page.snapshots).toBe(1);
  expect(page.emulator.rows().at(-1)).toBe("wider than at first");
});
