// Gets each of a program's queries one answer, in order: from the active viewer's terminal, or else from the agent.
import { SIZE_REPORTS, type TerminalModes } from "#lib/terminal/modes.js";
import type { Screen } from "../screen/screen.js";
import { hasPixels, type WindowSize } from "../size.js";
import { answerToProbe, STATUS_PROBE } from "../status/program-reports.js";
import { builtInAnswer } from "./built-in-answers.js";
import type { PendingQueries, Query } from "./pending-queries.js";

/** Every terminal answers this one. Its reply shows that the terminal has dealt with all that came before. */
const MARKER = { bytes: Buffer.from("\x1b[c"), replyKind: "c", isMarker: true };
const SIZE_REPORTS_QUERY = `\x1b[?${SIZE_REPORTS}$p`;
const CELLS_QUERY = "\x1b[18t";
const PIXELS_QUERIES = ["\x1b[14t", "\x1b[16t"];

/** The terminal at the moment of a query. */
export interface QueryContext {
  offset: number;
  modes: TerminalModes;
  size: WindowSize;
  /** The active viewer's queries. Unset if no viewer's terminal can answer now. */
  pending: PendingQueries | undefined;
}

export class QueryResponder {
  /** How many of the agent's answers are waiting for the emulator. */
  private waiting = 0;
  private lastAnswer: Promise<void> = Promise.resolve();

  constructor(
    private readonly screen: Screen,
    /** Writes to the program's input at once. */
    readonly write: (text: string) => void,
  ) {}

  /** A viewer's terminal answers where it can, so that programs learn its real features. */
  handle(query: string, replyKind: string, { offset, modes, size, pending }: QueryContext): void {
    if (query.startsWith(STATUS_PROBE)) {
      // It is the agent that reads the reports, whatever the viewer's terminal makes of them.
      this.writeInOrder(answerToProbe(query));
      return;
    }
    const builtIn = builtInAnswer(query, modes, size);
    const answerInstead = this.prepareAnswer(query, builtIn);
    if (!pending) {
      answerInstead();
      return;
    }
    const asked: Query = { offset, bytes: Buffer.from(query, "latin1"), replyKind, answerInstead };
    let isForwarded = false;
    if (query === SIZE_REPORTS_QUERY) {
      // Size reports come from the agent, so the terminal is not asked. If it owes replies to earlier queries, it gets
      // a marker instead, which keeps the agent's answer behind them.
      if (pending.hasPending) isForwarded = pending.add({ ...asked, ...MARKER, fallback: builtIn });
    } else if (query === CELLS_QUERY || (PIXELS_QUERIES.includes(query) && hasPixels(size))) {
      // Many terminals ignore these. The reply to the marker shows when one has, and then the agent's answer is used.
      isForwarded = pending.add({ ...asked, fallback: builtIn });
      if (isForwarded) pending.add({ ...MARKER, offset, answerInstead() {} });
    } else {
      isForwarded = pending.add(asked);
    }
    if (!isForwarded) answerInstead();
  }

  /** Like `write`, but after the answers that the agent has already begun to give. */
  writeInOrder(text: string): void {
    if (this.waiting === 0) this.write(text);
    else this.writeWhenKnown(text);
  }

  /**
   * Returns a function that gives the program the agent's answer. The emulator is asked now, even if that function is
   * never called, since its answer depends on the place in the output.
   */
  private prepareAnswer(query: string, builtIn: string | undefined): () => void {
    if (builtIn !== undefined) return () => this.writeInOrder(builtIn);
    const answer = this.screen.ask(query);
    return () => this.writeWhenKnown(answer);
  }

  private writeWhenKnown(answer: Promise<string> | string): void {
    this.waiting++;
    this.lastAnswer = this.lastAnswer.then(async () => {
      const text = await answer;
      this.waiting--;
      this.write(text);
    });
  }
}
