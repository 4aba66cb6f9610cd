// Real coding agents under `netclode shell SESSION -- COMMAND`, and what the user's own terminal gets of their status.
import { describe, expect, test } from "vitest";
import { PROMPT, type PtyProgram } from "../support/pty-program.js";
import { type AgentRun, useCodingAgent } from "./agent-run.js";
import { REPORTING_AGENTS } from "./coding-agents.js";

const CTRL_C = "\x03";
const CTRL_Z = "\x1a";
const FOCUS_IN = "\x1b[I";
const FOCUS_OUT = "\x1b[O";
const PASTE_MODE_OFF = "\x1b[?2004l";
const PASTE_MODE_OFF_THEN_ON = /\x1b\[\?2004l.*\x1b\[\?2004h/s;
/** A report or a title that says "done". */
const SAYS_DONE = /\x1b\](7501;state=done|2;\[done\])/;

/** The user's window, with the CLI in it. */
class Window {
  readonly cli: PtyProgram;
  title = "";
  /** The body of the latest status report. */
  report = "";

  /** With no `command`, the CLI only attaches. */
  constructor(
    private readonly run: AgentRun,
    command: string[] = [],
  ) {
    const args = ["shell", run.session.id, "--terminal", run.terminal];
    this.cli = run.host.onTerminal(command.length > 0 ? [...args, "--", ...command] : args);
    this.cli.emulator.onTitleChange((title) => {
      this.title = title;
    });
    this.cli.emulator.parser.registerOscHandler(7501, (body) => {
      this.report = body;
      return true;
    });
  }

  /** Starts the coding agent, and waits until it takes a prompt. */
  static async open(run: AgentRun) {
    const window = new Window(run, run.command);
    await window.cli.waitFor(run.agent.readyScreen);
    await window.expectState("idle");
    return window;
  }

  /** An idle program's title has no state in front. */
  async expectState(state: string) {
    await expect.poll(() => /^\[(\w+)\] \S/.exec(this.title)?.[1] ?? "idle").toBe(state);
    await expect.poll(() => this.report).toMatch(new RegExp(`^state=${state}:(.*:)?app=${this.run.agent.app}(:|$)`));
  }

  /** Types a new word, and waits for its echo. By then the coding agent has handled all the input before it. */
  async typeWord() {
    const word = `word${Math.random().toString(36).slice(2, 8)}`;
    this.cli.type(word);
    await this.cli.waitFor(word);
  }

  async beginTurn() {
    // The SDK keeps Return apart from the text, as a person's fingers do.
    await this.run.beginTurn();
    await this.expectState("working");
  }

  async finishTurn() {
    await this.run.api.reply({ text: "That is all." });
    await this.expectState("done");
  }
}

describe.each(REPORTING_AGENTS)("$name", (agent) => {
  const prepare = useCodingAgent(agent);

  test("the window's title and the reports follow a turn with a permission prompt", async () => {
    const run = await prepare();
    const window = await Window.open(run);
    await window.beginTurn();
    await run.askPermission("touch allowed");
    await window.expectState("blocked");
    expect(window.report).toContain(":kind=permission");
    expect(window.cli.raw).not.toMatch(SAYS_DONE);

    // A window that attaches later has missed the report, and is told too.
    await window.cli.detach();
    expect(window.report).toBe("state=clear");
    const later = new Window(run);
    await later.expectState("blocked");
    await later.cli.waitFor(agent.permission.screen);
    later.cli.type("1");
    await later.expectState("working");
    await later.finishTurn();
    expect(run.hasFile("allowed")).toBe(true);
  });

  test("a result that has been seen does not come back with a change of focus, a resize or an attach", async () => {
    const run = await prepare();
    const window = await Window.open(run);
    await window.beginTurn();
    await window.finishTurn();

    // No key is pressed before the end, since Codex takes its own report back at any key.
    window.cli.type(FOCUS_OUT);
    await run.wait("idle");
    await expect.poll(() => window.title).not.toContain("[done]");
    const from = window.cli.raw.length;
    window.cli.type(FOCUS_IN);
    window.cli.resize(90, 28);
    await expect.poll(() => run.client.terminals.list(run.session.id)).toMatchObject([{ cols: 90 }]);
    await expect.poll(() => window.cli.raw.slice(from)).toContain("all.");
    expect(await run.activity()).toMatchObject({ state: "idle" });
    await window.cli.detach();
    expect(window.cli.raw.slice(from)).not.toMatch(SAYS_DONE);

    // This window has another size again.
    const later = new Window(run);
    await later.cli.waitFor("That is all.");
    await later.typeWord();
    expect(later.cli.raw).not.toMatch(SAYS_DONE);
    expect(await run.activity()).toMatchObject({ state: "idle" });
  });

  test("after Ctrl+Z it carries on, and its last turn is no news", async () => {
    const run = await prepare();
    const window = await Window.open(run);
    await window.beginTurn();
    await window.finishTurn();

    const from = window.cli.raw.length;
    window.cli.type(CTRL_Z);
    if (agent.suspendHint) {
      await window.cli.waitFor(agent.suspendHint);
      window.cli.type(CTRL_Z);
    }
    // It hands the terminal back before it stops, and takes it again when it is continued.
    await expect.poll(() => window.cli.raw.slice(from)).toMatch(PASTE_MODE_OFF_THEN_ON);
    await window.cli.waitFor("That is all.");
    expect(await run.activity()).toMatchObject({ state: "idle" });

    await window.typeWord();
    await window.beginTurn();
    await window.finishTurn();
  });

  test("Ctrl+C interrupts a turn, and then quits to a shell with no state left", async () => {
    const run = await prepare();
    const window = await Window.open(run);
    await window.beginTurn();
    window.cli.type(CTRL_C);
    await window.expectState(agent.stateAfterCancel);

    // One more press may only empty the prompt or bring a warning, so the user presses until it lets go.
    const from = window.cli.raw.length;
    const pressUnlessQuitting = () => {
      const isQuitting = window.cli.raw.includes(PASTE_MODE_OFF, from);
      if (!isQuitting) window.cli.type(CTRL_C);
      return isQuitting;
    };
    await expect.poll(pressUnlessQuitting, { interval: 300 }).toBe(true);
    await window.cli.waitFor(PROMPT);
    expect(await run.activity()).toBeNull();
    await expect.poll(() => window.report).toBe("state=clear");
    expect(window.title).not.toMatch(/^\[/);
    expect(await window.cli.run("echo $((6 * 7))")).toBe("42");
  });
});
