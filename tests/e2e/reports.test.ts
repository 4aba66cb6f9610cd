// What the agent tells a program in place of a terminal: the focus, the size and the pixels.
import { expect, test } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { KIB } from "#proto/limits.js";
import { useLocalHost } from "../support/local-host.js";
import { Recorder } from "../support/recorder.js";
import { useSession } from "../support/shared-session.js";

const host = useLocalHost();
const session = useSession(() => host);
const IN = "\x1b[I";
const OUT = "\x1b[O";
const WINDOW = { cols: 100, rows: 30, pixelWidth: 1000, pixelHeight: 600 };

test("a program has the focus while any viewer that can type has it, and hears of each change once", async () => {
  const program = await Recorder.start(host, session.id);
  await program.print("\x1b[?1004h");
  await program.gets(OUT);
  await program.attach({ readOnly: true });
  await program.send("1");
  await program.gets("1");

  const first = await program.attach();
  first.write(`${IN}2${OUT}${OUT}`);
  await program.gets(`${IN}2${OUT}`);
  const second = await program.attach();
  await program.gets(IN);
  first.write(`${IN}${OUT}3`);
  await program.gets("3");
  await first.detach();
  second.write("4");
  await program.gets("4");

  second.suspend();
  await program.gets(OUT);
  second.resume();
  await program.gets(IN);
  await second.detach();
  await program.gets(OUT);
});

test("a report for a program that has gone is dropped, but the same bytes in pasted text are not", async () => {
  const program = await Recorder.start(host, session.id);
  const viewer = await program.attach();
  await program.print("\x1b[?1004h\x1b[?2048h\x1b[?1004l\x1b[?2048l");
  await program.gets("\x1b[48;24;80;0;0t");
  viewer.write(`${IN}\x1b[48;24;80;0;0t`);
  viewer.write(`text${OUT}`);
  await viewer.detach();
  await program.send(".");
  await program.gets(`text${OUT}.`);
});

test("size reports come from the agent, once for each change, whatever the viewer's terminal can do", async () => {
  const program = await Recorder.start(host, session.id);
  await program.print("\x1b[6n\x1b[?2048$p\x1b[?2048h\x1b[?2048$p");
  await expect.poll(() => program.reads().join("")).toMatch(/;1\$y$/);
  await program.gets(`${/^\x1b\[\d+;1R/.exec(program.reads().join(""))}\x1b[?2048;2$y\x1b[48;24;80;0;0t\x1b[?2048;1$y`);

  const viewer = await program.attach({ size: WINDOW, answersQueries: true });
  await program.gets("\x1b[48;30;100;600;1000t");
  viewer.write("\x1b[48;30;100;600;1000t");
  viewer.resize({ cols: 50, rows: 20 });
  await program.gets("\x1b[48;20;50;0;0t");
  await program.print("\x1b[?2048$p");
  await program.gets("\x1b[?2048;1$y");
});

test("a viewer's pixels reach the kernel before its next key, and answer queries once it has left", async () => {
  const program = await Recorder.start(host, session.id);
  const resizes = [];
  const viewer = await program.attach({ size: WINDOW, onResize: (size) => resizes.push(size) });
  viewer.write("?");
  await program.gets("30 100 1000 600");
  for (const pixelWidth of [1100, 1200, 2000]) viewer.resize({ ...WINDOW, pixelWidth });
  viewer.write("?");
  await program.gets("30 100 2000 600");
  await viewer.detach();
  expect(resizes).toEqual([]);
  await program.print("\x1b[14t\x1b[16t");
  await program.gets("\x1b[4;600;2000t\x1b[6;20;20t");
});

test("the agent answers the size queries that a viewer's terminal passes over, in their order", async () => {
  const program = await Recorder.start(host, session.id);
  const replies = { "\x1b[c": "\x1b[?62c", "\x1b[5n": "\x1b[0n", "\x1b[16t": "\x1b[6;19;9t" };
  const viewer = await program.attach({
    size: WINDOW,
    answersQueries: true,
    onOutput(data) {
      for (const query of Buffer.from(data)
        .toString()
        .split(/(?=\x1b)/))
        if (replies[query]) viewer.write(replies[query]);
    },
  });
  await program.print("\x1b[5n\x1b[14t\x1b[16t\x1b[?2048$p\x1b[18t\x1b[c");
  await program.gets("\x1b[0n\x1b[4;600;1000t\x1b[6;19;9t\x1b[?2048;2$y\x1b[8;30;100t\x1b[?62c");
});

test("a viewer that was away gets each size at its place in the output", async () => {
  const program = await Recorder.start(host, session.id);
  let seen = "";
  const noteSize = ({ cols }) => {
    seen += `<${cols}>`;
  };
  const away = await program.attach({
    size: { cols: 100, rows: 30 },
    onConnect: ({ size }) => noteSize(size),
    onResize: noteSize,
    onOutput(data) {
      seen += Buffer.from(data).toString();
    },
  });
  await program.print("before");
  await expect.poll(() => seen).toMatch(/before\r\w{8}/);
  away.suspend();
  seen = "";
  await program.print("wide");
  const other = await program.attach({ size: { cols: 60, rows: 30 } });
  await program.print("narrow");
  await other.detach();
  away.resize({ cols: 40, rows: 30 });
  away.resume();
  await expect.poll(() => seen.replace(/\r\w{8}/g, "")).toBe("<100>wide<60>narrow<40>");
});

test("a resize does not overtake output that a slow viewer has held back", async () => {
  const program = await Recorder.start(host, session.id);
  const drawn = new Deferred();
  let seen = "";
  const slow = await program.attach({
    onResize: () => {
      seen += "<resized>";
    },
    onOutput(data) {
      seen += Buffer.from(data).toString();
      return drawn.promise;
    },
  });
  // This is more than a viewer's first credit, so the agent stops reading.
  const printed = program.print(`${".".repeat(138 * KIB)}last`);
  await expect.poll(() => program.hasPrinted).toBe(true);
  slow.resize({ cols: 40, rows: 10 });
  drawn.resolve();
  await printed;
  await expect.poll(() => seen.slice(-40)).toMatch(/last\r\w{8}<resized>$/);
});
