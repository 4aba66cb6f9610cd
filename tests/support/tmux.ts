// A tmux server of the test's own: a terminal emulator that shares no code with netclode.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";

const STATE =
  `cursor_x cursor_y cursor_flag alternate_on insert_flag wrap_flag origin_flag keypad_flag keypad_cursor_flag
  mouse_standard_flag mouse_button_flag mouse_all_flag mouse_sgr_flag mouse_utf8_flag scroll_region_upper
  scroll_region_lower pane_tabs pane_title`.split(/\s+/);

/** One window, which runs `command`. */
export class Tmux {
  private readonly folder = mkdtempSync(join(tmpdir(), "ncl-tmux-"));

  private constructor(private readonly env: NodeJS.ProcessEnv) {}

  static async start(command: string[], env: NodeJS.ProcessEnv, cols = 80, rows = 24) {
    const tmux = new Tmux(env);
    const config = join(tmux.folder, "config");
    writeFileSync(
      config,
      "set -g status off\nset -g history-limit 20000\nset -g remain-on-exit on\nset -s escape-time 0\n",
    );
    await tmux.run("-f", config, "new-session", "-d", "-x", `${cols}`, "-y", `${rows}`, ...command);
    onTestFinished(async () => {
      await tmux.run("kill-server");
      rmSync(tmux.folder, { recursive: true });
    });
    return tmux;
  }

  async run(...args: string[]) {
    const options = { env: this.env, maxBuffer: 64 * 1024 * 1024 };
    return (await promisify(execFile)("tmux", ["-u", "-S", join(this.folder, "socket"), ...args], options)).stdout;
  }

  type(text: string) {
    return this.run("send-keys", "-H", ...[...Buffer.from(text)].map((byte) => byte.toString(16)));
  }

  async text(...flags: string[]) {
    return (await this.run("capture-pane", "-p", ...flags)).trimEnd();
  }

  async waitFor(expected: string | RegExp) {
    await expect.poll(() => this.text()).toMatch(expected);
  }

  async state() {
    const values = (await this.run("display", "-p", STATE.map((name) => `#{${name}}`).join("\t")))
      .replace(/\n$/, "")
      .split("\t");
    return Object.fromEntries(STATE.map((name, index) => [name, values[index]]));
  }

  /** The screen with its colours, the cursor and the modes. */
  async picture() {
    return { screen: normalizeCapture(await this.text("-e", "-N")), ...(await this.state()) };
  }
}

const LINE_DRAWING = { j: "┘", k: "┐", l: "┌", m: "└", q: "─", x: "│" };

/**
 * Rewrites a capture so that equal-looking screens are equal: each run of text carries its whole style, a blank
 * has none unless it shows, and line drawing is Unicode.
 */
function normalizeCapture(capture: string) {
  // The colours are keyed by the first digit of their SGR code: 3 for text, 4 for background and 5 for underline.
  let pen = { attributes: [], 3: "", 4: "", 5: "" };
  let isLineDrawing = false;
  return capture.split("\n").map((line) => {
    let out = "";
    let shown = "";
    for (const [character, sgr] of line.matchAll(/\x1b\[([\d;:]*)m|./gu)) {
      if (character === "\x0e" || character === "\x0f") isLineDrawing = character === "\x0e";
      else if (sgr === undefined) {
        const isVisible = character !== " " || pen[4] || pen.attributes.some((attribute) => /^[479]/.test(attribute));
        const style = isVisible ? [...pen.attributes.toSorted(), pen[3], pen[4], pen[5]].filter(Boolean).join() : "";
        out += `${style === shown ? "" : `<${style}>`}${(isLineDrawing && LINE_DRAWING[character]) || character}`;
        shown = style;
      } else if (/^([345]\d|9\d|10\d)(;|$)/.test(sgr) && sgr !== "53") {
        // The bright colours are 9x for text and 10x for background.
        const layer = { 9: 3, 1: 4 }[sgr[0]] ?? sgr[0];
        pen[layer] = /^[345]9$/.test(sgr) ? "" : sgr;
      } else {
        for (const part of sgr.split(";")) {
          if (part === "0") pen = { attributes: [], 3: "", 4: "", 5: "" };
          else pen.attributes.push(part);
        }
      }
    }
    return out.replace(/(<>)? *$/, "");
  });
}
