// The tools for terminals, in which other coding agents run.
import * as z from "zod";
import { NetclodeError } from "#lib/base/errors.js";
import { DEFAULT_TERMINAL, INPUT_WINDOW_BYTES, MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import { TailKeeper } from "../bounds/excerpts.js";
import { pageOf, shorten } from "../bounds/lists.js";
import { textOf } from "../bounds/text.js";
import { defineTool, MARKS } from "../tool.js";
import { describeActivity, INPUT, OUTPUT } from "./fields.js";

const KEYS = {
  enter: "\r",
  escape: "\x1b",
  tab: "\t",
  "shift-tab": "\x1b[Z",
  backspace: "\x7f",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
  "ctrl-c": "\x03",
  "ctrl-d": "\x04",
};
const KEY_NAMES = Object.keys(KEYS) as (keyof typeof KEYS)[];
const MAX_KEYS = 100;

const ONE_TERMINAL = { session: INPUT.session, terminal: INPUT.terminal };
const ITS_NAME = { terminal: z.string().describe("The terminal's name.") };

const startTerminal = defineTool({
  name: "start_terminal",
  description:
    "Starts a program, such as a coding agent, in a new terminal, and returns at once. A shell follows when the " +
    "program ends. The user can watch or take over with `netclode shell SESSION --terminal NAME`.",
  annotations: MARKS.runsPrograms,
  input: {
    ...ONE_TERMINAL,
    argv: z
      .array(z.string())
      .min(1)
      .describe('The program and its arguments, which no shell interprets, such as ["claude", "Fix the tests"].'),
    cwd: INPUT.cwd,
  },
  output: ITS_NAME,
  async run({ session, terminal = DEFAULT_TERMINAL, argv, cwd }, { client, reach, signal }) {
    const found = await reach.find(session, signal);
    const hasStarted = await client.terminals.start(found, { terminal, command: argv, cwd, signal });
    if (hasStarted) return { terminal };
    throw new NetclodeError(
      "already-exists",
      `Terminal ${terminal} is running already, so nothing was started. Name another, or use send_to_terminal.`,
    );
  },
});

const sendToTerminal = defineTool({
  name: "send_to_terminal",
  description:
    "Types into a terminal: first `text`, then `keys`, then Return if `enter` is set. It starts a shell if the " +
    "terminal has none. It does not wait for a result, so follow it with wait or peek_terminal.",
  annotations: MARKS.runsPrograms,
  input: {
    ...ONE_TERMINAL,
    text: z.string().max(INPUT_WINDOW_BYTES).default("").describe("What to type."),
    paste: z.boolean().default(false).describe("Pastes `text`, so that a coding agent takes many lines as one prompt."),
    keys: z.array(z.enum(KEY_NAMES)).max(MAX_KEYS).default([]).describe("Keys to press, as in a menu."),
    enter: z.boolean().default(false).describe("Presses Return at the end, which submits a command or a prompt."),
  },
  output: ITS_NAME,
  async run({ session, terminal = DEFAULT_TERMINAL, text, paste, keys, enter }, { client, reach, signal }) {
    if (!text && keys.length === 0 && !enter) {
      throw new NetclodeError("invalid", "There is nothing to send. Give text, keys or enter.");
    }
    const found = await reach.find(session, signal);
    const options = { terminal, signal };
    const presses = keys.map((name) => KEYS[name]);
    if (enter) presses.push(KEYS.enter);
    if (text) {
      // A Return that comes with the text is held back by the agent until the program is ready for it.
      const hasReturn = presses[0] === KEYS.enter;
      if (hasReturn) presses.shift();
      if (paste) await client.terminals.paste(found, text, { ...options, enter: hasReturn });
      else await client.terminals.send(found, hasReturn ? text + KEYS.enter : text, options);
    }
    // Each key goes by itself, since a program may take keys that arrive together for a paste or an Alt key.
    for (const press of presses) await client.terminals.send(found, press, options);
    return { terminal };
  },
});

const peekTerminal = defineTool({
  name: "peek_terminal",
  description: "Returns a terminal's screen as plain text, without disturbing it.",
  annotations: MARKS.reads,
  input: {
    ...ONE_TERMINAL,
    scrollback: z.int().min(0).max(MAX_SCROLLBACK_LINES).default(0).describe("How many earlier lines to add."),
    maxBytes: INPUT.maxBytes,
  },
  output: {
    text: z.string(),
    truncated: z.boolean().describe("Whether the start is left out. Raise `maxBytes` to get more of it."),
  },
  async run({ session, terminal, scrollback, maxBytes }, { client, reach, signal }) {
    const found = await reach.findRunning(session, signal);
    const tail = new TailKeeper(maxBytes);
    tail.add(Buffer.from(await client.terminals.peek(found, { terminal, scrollback, signal })));
    const { text, offset } = textOf(tail.excerpt());
    return { text, truncated: offset > 0 };
  },
});

const listTerminals = defineTool({
  name: "list_terminals",
  description: "Lists a session's running terminals, with what each is doing. A paused session has none.",
  annotations: MARKS.reads,
  input: { session: INPUT.session, offset: INPUT.itemOffset },
  output: {
    terminals: z.array(
      z.object({
        name: z.string(),
        title: z.string().nullable(),
        viewers: z.int().describe("How many people or programs are attached."),
        activity: OUTPUT.activity.nullable(),
      }),
    ),
    nextOffset: OUTPUT.nextOffset,
  },
  async run({ session, offset }, { client, reach, signal }) {
    const terminals = await client.terminals.list(await reach.find(session, signal), { signal });
    const described = terminals.map(({ name, title, viewers, activity }) => ({
      name: shorten(name),
      title: title && shorten(title),
      viewers,
      activity: activity && describeActivity(activity),
    }));
    const { items, nextOffset } = pageOf(described, offset);
    return { terminals: items, nextOffset };
  },
});

const closeTerminal = defineTool({
  name: "close_terminal",
  description: "Ends a terminal's shell, with every program that it started.",
  annotations: MARKS.destroysOnce,
  input: ONE_TERMINAL,
  output: ITS_NAME,
  async run({ session, terminal = DEFAULT_TERMINAL }, { client, reach, signal }) {
    await client.terminals.close(await reach.find(session, signal), { terminal, signal });
    return { terminal };
  },
});

export const TERMINAL_TOOLS = [startTerminal, sendToTerminal, peekTerminal, listTerminals, closeTerminal];
