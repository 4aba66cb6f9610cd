// Turns what an attachment reports into output and messages on the user's screen.
import type { AttachOptions, Session, Silence, Viewer } from "#clients/sdk/api.js";
import { agentSilenceAdvice } from "#clients/sdk/attach/silence-watch.js";
import { describeViewers } from "#clients/sdk/viewer.js";
import { warn } from "../console/output.js";
import type { DetachKey } from "./detach-key.js";
import type { Display } from "./display.js";
import type { OpenUrlQuestion } from "./open-url-question.js";

const MISSED_OUTPUT = "Some output scrolled by while this terminal was behind.";
const COMMAND_NOT_STARTED = "This terminal was running already, so the command was not started.";

/** Each fits 80 columns, together with the detach key's hint. */
const STATUS = {
  lost: "connection lost, reconnecting.",
  link: "connection silent, waiting.",
  agent: "session silent, reconnecting. A pause may help.",
};

export class AttachmentPresenter {
  /** Whether the status line blames the agent. */
  isAgentSilent = false;
  /** Who has stopped answering on the current connection, if anyone. */
  private silence: Silence | undefined;
  private hasConnected = false;
  private hasDrawn = false;
  private hasCompany = false;
  /** What to say over the first snapshot. */
  private firstNotice: string | undefined;
  private readonly explained = new Set<Silence>();

  constructor(
    private readonly display: Display,
    private readonly question: OpenUrlQuestion,
    private readonly session: Session,
    private readonly options: { warnings: string[]; detachKey: DetachKey; command?: string[] | undefined },
  ) {
    this.firstNotice = options.warnings[0];
  }

  handlers(): AttachOptions {
    const { display, question } = this;
    const handlers: AttachOptions = {
      onOutput: (data) => {
        this.hasDrawn = true;
        return display.draw(data);
      },
      onReset: ({ missedOutput }) => {
        question.postpone();
        display.reset(missedOutput ? `[netclode: ${MISSED_OUTPUT}]` : undefined);
        // The reset scrolls away what was printed before it.
        if (missedOutput) display.setNotice(MISSED_OUTPUT);
        else if (!this.hasDrawn) display.setNotice(this.firstNotice);
      },
      onConnect: ({ isNewShell }) => {
        if (!isNewShell && this.options.command?.length) this.firstNotice = COMMAND_NOT_STARTED;
        this.hasConnected = true;
        this.showStatus(undefined);
      },
      onDisconnect: () => {
        // If the connection was dropped because the agent is silent, the network is not at fault, so the status stays.
        if (this.silence !== "agent") this.showStatus("lost");
        this.silence = undefined;
      },
      onSilence: (silence) => {
        this.silence = silence;
        if (this.hasConnected) this.showStatus(silence);
        else if (silence) this.explainWait(silence);
      },
      onActivity: (activity, { isReported }) => display.setActivity(activity, isReported),
      onViewers: (others) => this.showViewers(others),
      onNotice: (text) => {
        if (this.hasDrawn) display.setNotice(text);
        else void display.draw(Buffer.from(`netclode: ${text}\r\n`));
      },
    };
    if (process.stdout.isTTY) handlers.onOpenLink = (url, { signal }) => question.ask(url, signal);
    return handlers;
  }

  /** Before the first output, the text waits, since the first snapshot would scroll it away. */
  notify(text: string): void {
    if (this.hasDrawn) this.display.setNotice(text);
    else this.firstNotice ??= text;
  }

  private showViewers(others: Viewer[]): void {
    if (others.length === 0 && !this.hasCompany) return;
    this.hasCompany = others.length > 0;
    const text = this.hasCompany ? `Also here: ${describeViewers(others)}.` : "Nobody else is here now.";
    if (this.hasDrawn) this.display.setNotice(text);
    else this.firstNotice = `${text} ${this.firstNotice ?? ""}`.trim();
  }

  private showStatus(status: keyof typeof STATUS | undefined): void {
    this.isAgentSilent = status === "agent";
    const text = status === undefined ? undefined : `${STATUS[status]} ${this.options.detachKey.hint}`.trim();
    this.display.setStatus(text);
  }

  /** Before the first connection no shell is on the screen, so there is room for whole sentences. */
  private explainWait(silence: Silence): void {
    if (this.explained.has(silence)) return;
    this.explained.add(silence);
    const cause = silence === "agent" ? agentSilenceAdvice(this.session) : `No answer yet from ${this.session.name}.`;
    warn(`${cause} Still waiting; Ctrl+C gives up.`);
    // In raw mode a line feed does not return to the first column.
    process.stderr.write("\r");
  }
}
