// Asks whether to open a link that the sandbox has sent.
//
// Keys that the user was typing anyway must neither count as consent nor be lost. So the question waits for a
// pause in the typing, takes an answer only once it has been in view for a moment, and wants Return after it.
// Any other key goes to the shell, and puts the question off until the next pause.
import { onAbort } from "../../../lib/base/waiting.js";
import { openBrowser } from "../browser/open-browser.js";
import type { Display } from "./display.js";
import { windowSize } from "./window-size.js";

const PAUSE_MS = 600;
const READING_MS = 700;
const PROMPT = "Open it in your browser? [y/N] ";
/** Focus, the mouse and answers to queries, which the terminal sends with no key pressed. */
const REPORT = /^\x1b(\[([IOM<?>]|[\d;]*[Rnt])|[\]P_].)/s;
const [YES, NO, UNFINISHED] = [/^y(es)?[\r\n]$/i, /^(no?)?[\r\n]$|^[a-z]*[\x03\x1b]$/i, /^(y(es?)?|no?)?$/i];

interface Question {
  url: string;
  settle(isAgreed: boolean): void;
  /** What has been typed of an answer. Undefined until the prompt shows. */
  typed?: string | undefined;
}

export class LinkQuestion {
  private current: Question | undefined;
  private lastKeyAt = 0;
  /** Leads to the question's next step. */
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly display: Display) {}

  /** Resolves to whether the link was opened. */
  async ask(url: string, signal: AbortSignal): Promise<boolean> {
    const isAgreed = await new Promise<boolean>((resolve) => {
      const settle = (answer: boolean): void => {
        if (this.current !== question) return;
        this.current = undefined;
        this.putOff();
        resolve(answer);
      };
      const question = { url, settle };
      this.current = question;
      this.putOff();
      onAbort(signal, () => settle(false));
    });
    if (!isAgreed || signal.aborted) return false;
    const hasOpened = await openBrowser(url);
    if (!hasOpened) this.display.setNotice("No browser opened. Set BROWSER, or copy the link.");
    return hasOpened;
  }

  /** Takes what has been typed, and returns the part that is for the shell. */
  filter(data: Uint8Array): Uint8Array {
    if (data[0] === 0x1b && REPORT.test(Buffer.from(data).toString("latin1"))) return data;
    this.lastKeyAt = Date.now();
    const question = this.current;
    if (!question) return data;
    if (question.typed === undefined) {
      this.putOff();
      return data;
    }
    const keys = Buffer.from(data).toString("latin1");
    const answer = /^[\b\x7f]$/.test(keys) ? question.typed.slice(0, -1) : question.typed + keys;
    if (YES.test(answer) || NO.test(answer)) question.settle(YES.test(answer));
    else if (UNFINISHED.test(answer)) this.prompt(question, answer);
    else {
      this.putOff();
      return Buffer.from(answer, "latin1");
    }
    return new Uint8Array();
  }

  /** Takes the question off the screen. If it still stands, it starts afresh at the next pause in the typing. */
  putOff(waitMs = this.lastKeyAt + PAUSE_MS - Date.now()): void {
    clearTimeout(this.timer);
    this.display.uncover();
    const question = this.current;
    if (!question) return;
    question.typed = undefined;
    this.timer = setTimeout(() => this.show(question).catch(() => question.settle(false)), Math.max(0, waitMs));
  }

  private async show(question: Question): Promise<void> {
    const { timer } = this;
    const { cols, rows } = windowSize();
    // The last column is left alone, since printing there can wrap. A checked link is ASCII, one cell a character.
    const lines = [
      `netclode: the session asks to open a link to ${new URL(question.url).host}`,
      "",
      question.url,
      "",
      "",
    ].flatMap((line) => line.match(new RegExp(`.{1,${Math.max(1, cols - 1)}}`, "g")) ?? [""]);
    if (lines.length > rows || cols <= PROMPT.length + "yes".length) {
      question.settle(false);
      this.display.setNotice("A link was not opened, since this window is too small to show all of it.");
      return;
    }
    const isShown = await this.display.cover(lines);
    if (timer !== this.timer || question !== this.current) return;
    if (isShown) this.timer = setTimeout(() => this.prompt(question, ""), READING_MS);
    else this.putOff(PAUSE_MS);
  }

  private prompt(question: Question, typed: string): void {
    question.typed = typed;
    process.stdout.write(`\r${PROMPT}${typed}\x1b[K`);
  }
}
