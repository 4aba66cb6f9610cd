// Focus reports and size reports. The agent gives both itself, since only it knows of all viewers, and of none.
import { FOCUS_REPORTS, SIZE_REPORTS, type TerminalModes } from "../../../../lib/terminal/modes.js";
import type { WindowSize } from "../size.js";
import type { Client, Clients } from "../viewers/client-registry.js";
import type { Answers } from "./query-responder.js";

const FOCUS_IN = "\x1b[I";
const FOCUS_OUT = "\x1b[O";

/** What the reports need of their terminal. */
export interface ReportSource {
  readonly modes: TerminalModes;
  readonly size: WindowSize;
}

export class Reports {
  /** What the program was told last. Unset until it has been told anything, when it assumes that it has the focus. */
  private toldFocus: boolean | undefined;
  private readonly everOn = new Set<number>();

  constructor(
    private readonly source: ReportSource,
    private readonly clients: Clients,
    private readonly answers: Pick<Answers, "tell" | "type">,
  ) {}

  /** A program has turned a mode on. */
  noteMode(mode: number, wasOn: boolean): void {
    this.everOn.add(mode);
    if (mode === SIZE_REPORTS) this.noteSize();
    if (mode !== FOCUS_REPORTS) return;
    // While the mode was off, no terminal said when it got the focus back.
    if (!wasOn) for (const client of this.clients.attached) client.hasFocus = true;
    this.toldFocus = undefined;
    this.noteViewers();
  }

  noteSize(): void {
    const { rows, cols, pixelHeight, pixelWidth } = this.source.size;
    if (!this.source.modes.isOn(SIZE_REPORTS)) return;
    this.answers.tell(`\x1b[48;${rows};${cols};${pixelHeight};${pixelWidth}t`);
  }

  /** A viewer has come or gone. */
  noteViewers(): void {
    const isAssumed = this.toldFocus === undefined && this.hasFocus;
    const report = isAssumed ? "" : this.takeFocusChange();
    if (report) this.answers.type(report);
  }

  /**
   * Takes what a viewer's terminal has sent by itself, and returns what the program gets instead. Undefined if it is
   * no report. `isAmongKeys` tells whether it came with typed or pasted text.
   */
  take(client: Client, sequence: string, isAmongKeys: boolean): string | undefined {
    const isFocusReport = sequence === FOCUS_IN || sequence === FOCUS_OUT;
    if (!isFocusReport && !(sequence.startsWith("\x1b[48;") && sequence.endsWith("t"))) return undefined;
    const mode = isFocusReport ? FOCUS_REPORTS : SIZE_REPORTS;
    // A terminal that replays old output reports to a program that has gone. Anything else is the user's data.
    if (!this.source.modes.isOn(mode)) return this.everOn.has(mode) && !isAmongKeys ? "" : sequence;
    if (!isFocusReport) return "";
    client.hasFocus = sequence === FOCUS_IN;
    return this.takeFocusChange();
  }

  /** A read-only viewer does not count: it cannot report, and its user cannot answer the program. */
  private get hasFocus(): boolean {
    return this.clients.attached.some(({ isReadOnly, hasFocus }) => hasFocus && !isReadOnly);
  }

  /** The report that the program is owed, or "". */
  private takeFocusChange(): string {
    const { hasFocus } = this;
    if (!this.source.modes.isOn(FOCUS_REPORTS) || hasFocus === this.toldFocus) return "";
    this.toldFocus = hasFocus;
    return hasFocus ? FOCUS_IN : FOCUS_OUT;
  }
}
