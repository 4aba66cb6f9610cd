// Asks whether to open a URL that the sandbox has sent.
//
// Keys that the user was typing anyway must neither count as consent nor be lost. So the question waits for a
// pause in the typing, takes an answer only once it has been in view for a moment, and wants Return after it.
// Any other key goes to the shell, and postpones the question until the next pause.
import { onAbort } from "#lib/base/waiting.js";
import { openBrowser } from "../browser/open-browser.js";
import type { Display } from "./display.js";
import { windowSize } from "./window-size.js";

const PAUSE_MS = 600;
const READING_MS = 700;
const PROMPT = "Open it in your browser? [y/N] ";
/** Focus, the mouse and answers to queries, which the terminal sends with no key pressed. */
const REPORT = /^\x1b(\[([IOM<?>]|[\d;]*[Rnt])|[\]P_].)/s;
const YES = /^y(es)?[\r\n]$/i;
/** Return after "n", "no" or nothing, or else Ctrl+C or Esc. */
const NO = /^(no?)?[\r\n]$|^[a-z]*[\x03\x1b]$/i;
/** What may still become "yes" or "no". */
const UNFINISHED = /^(y(es?)?|no?)?$/i;
const BACKSPACE = /^[\b\x7f]$/;

interface Question {
  url: string;
  settle(isAgreed: boolean): void;
  /** What has been typed of an answer. Undefined until the prompt shows. */
  typed?: string | undefined;
}

export class OpenUrlQuestion {
  private current: Question | undefined;
  private lastKeyAt = 0;
  /** The timer for the next step, which is to show the question, and then its prompt. */
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly display: Display) {}

  /** Resolves to whether the URL was opened. */
  async ask(url: string, signal: AbortSignal): Promise<boolean> {
    const isAgreed = await new Promise<boolean>((resolve) => {
      const settle = (answer: boolean): void => {
        if (this.current !== question) return;
        this.current = undefined;
        this.postpone();
        resolve(answer);
      };
      const question = { url, settle };
      this.current = question;
      this.postpone();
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
      this.postpone();
      return data;
    }
    const keys = Buffer.from(data).toString("latin1");
    const answer = BACKSPACE.test(keys) ? question.typed.slice(0, -1) : question.typed + keys;
    if (YES.test(answer)) question.settle(true);
    else if (NO.test(answer)) question.settle(false);
    else if (UNFINISHED.test(answer)) this.prompt(question, answer);
    else {
      // This is no answer, so the shell gets all of it, including what had looked like the start of one.
      this.postpone();
      return Buffer.from(answer, "latin1");
    }
    return new Uint8Array();
  }

  /** Takes the question off the screen. If it is unanswered, it is asked again at the next pause in the typing. */
  postpone(waitMs = this.lastKeyAt + PAUSE_MS - Date.now()): void {
    clearTimeout(this.timer);
    this.display.hideFullScreen();
    const question = this.current;
    if (!question) return;
    question.typed = undefined;
    this.timer = setTimeout(() => this.show(question).catch(() => question.settle(false)), Math.max(0, waitMs));
  }

  private async show(question: Question): Promise<void> {
    const { timer } = this;
    const { cols, rows } = windowSize();
    const heading = `netclode: the session asks to open a link to ${new URL(question.url).host}`;
    // The last column is left alone, since printing there can wrap.
    const lines = [heading, "", question.url, "", ""].flatMap((line) => wrap(line, Math.max(1, cols - 1)));
    if (lines.length > rows || cols <= PROMPT.length + "yes".length) {
      question.settle(false);
      this.display.setNotice("A link was not opened, since this window is too small to show all of it.");
      return;
    }
    const isShown = await this.display.showFullScreen(lines);
    if (timer !== this.timer || question !== this.current) return;
    if (isShown) this.timer = setTimeout(() => this.prompt(question, ""), READING_MS);
    else this.postpone(PAUSE_MS);
  }

  private prompt(question: Question, typed: string): void {
    question.typed = typed;
    process.stdout.write(`\r${PROMPT}${typed}\x1b[K`);
  }
}

/** Counts one cell for each character. That holds for a URL that has been checked, since it is ASCII. */
function wrap(line: string, width: number): string[] {
  return line.match(new RegExp(`.{1,${width}}`, "g")) ?? [""];
}
