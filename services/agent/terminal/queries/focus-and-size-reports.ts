// Tells a program when focus or size changes. The agent does this itself, since no one viewer knows about the others,
// and there may be no viewer at all.
import { FOCUS_REPORTS, SIZE_REPORTS, type TerminalModes } from "#lib/terminal/modes.js";
import type { WindowSize } from "../size.js";
import type { QueryResponder } from "./query-responder.js";

const FOCUS_IN = "\x1b[I";
const FOCUS_OUT = "\x1b[O";

/** What the reports need of their terminal. */
export interface ReportSource {
  readonly modes: TerminalModes;
  readonly size: WindowSize;
}

/** What the reports need of a client. */
interface ReportingClient {
  readonly tellsFocus: boolean;
  hasFocus: boolean;
}

export class FocusAndSizeReports {
  /** What the program was told last. Until it has been told anything, it assumes that it has the focus. */
  private reportedFocus: boolean | undefined;
  private readonly modesEverOn = new Set<number>();

  constructor(
    private readonly source: ReportSource,
    private readonly clients: { readonly attached: readonly ReportingClient[]; readonly hasFocus: boolean },
    private readonly responder: Pick<QueryResponder, "write" | "writeInOrder">,
  ) {}

  /** A program has turned a mode on. */
  noteMode(mode: number, wasOn: boolean): void {
    this.modesEverOn.add(mode);
    if (mode === SIZE_REPORTS) this.noteSize();
    if (mode !== FOCUS_REPORTS) return;
    // While the mode was off, no terminal said when it got the focus back.
    if (!wasOn) {
      for (const client of this.clients.attached) {
        if (!client.tellsFocus) client.hasFocus = true;
      }
    }
    this.reportedFocus = undefined;
    this.noteViewers();
  }

  noteSize(): void {
    const { rows, cols, pixelHeight, pixelWidth } = this.source.size;
    if (!this.source.modes.isOn(SIZE_REPORTS)) return;
    this.responder.writeInOrder(`\x1b[48;${rows};${cols};${pixelHeight};${pixelWidth}t`);
  }

  /** A viewer has come or gone, or has told its focus. */
  noteViewers(): void {
    const isAlreadyAssumed = this.reportedFocus === undefined && this.clients.hasFocus;
    if (isAlreadyAssumed) return;
    const report = this.takeFocusChange();
    if (report) this.responder.write(report);
  }

  /**
   * Takes what a viewer's terminal has sent by itself, and returns what the program gets instead. Undefined if it is
   * no report. `isAmongKeys` tells whether it came with typed or pasted text.
   */
  takeReport(client: ReportingClient, sequence: string, isAmongKeys: boolean): string | undefined {
    const isFocusReport = sequence === FOCUS_IN || sequence === FOCUS_OUT;
    const isSizeReport = sequence.startsWith("\x1b[48;") && sequence.endsWith("t");
    if (!isFocusReport && !isSizeReport) return undefined;
    const mode = isFocusReport ? FOCUS_REPORTS : SIZE_REPORTS;
    if (!this.source.modes.isOn(mode)) {
      // A terminal that replays old output sees the mode turned on, and reports to a program that has since ended.
      // Such a report is dropped. In any other case the same bytes are the user's data.
      const isStale = this.modesEverOn.has(mode) && !isAmongKeys;
      return isStale ? "" : sequence;
    }
    if (isSizeReport) return "";
    if (!client.tellsFocus) client.hasFocus = sequence === FOCUS_IN;
    return this.takeFocusChange();
  }

  /** The report that the program is owed, or "". */
  private takeFocusChange(): string {
    const { hasFocus } = this.clients;
    if (!this.source.modes.isOn(FOCUS_REPORTS) || hasFocus === this.reportedFocus) return "";
    this.reportedFocus = hasFocus;
    return hasFocus ? FOCUS_IN : FOCUS_OUT;
  }
}
