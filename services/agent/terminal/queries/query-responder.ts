// Gets each of a program's queries one answer, in order: from the active viewer's terminal, or else from the agent.
import { SIZE_REPORTS, type TerminalModes } from "../../../../lib/terminal/modes.js";
import type { Screen } from "../screen/screen.js";
import { hasPixels, type WindowSize } from "../size.js";
import type { AttachedClient } from "../viewers/client-registry.js";
import { ownAnswer } from "./built-in-answers.js";
import type { Query } from "./pending-queries.js";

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
  active: AttachedClient | undefined;
}

export class Answers {
  /** How many of the agent's answers are waiting for the emulator. */
  private waiting = 0;
  private lastAnswer: Promise<void> = Promise.resolve();

  constructor(
    private readonly screen: Screen,
    readonly type: (text: string) => void,
  ) {}

  /** A real terminal answers where it can, so that programs learn its features. */
  ask(query: string, replyKind: string, { offset, modes, size, active }: QueryContext): void {
    const own = ownAnswer(query, modes, size);
    const answerInstead = this.prepareAnswer(query, own);
    const queries = active?.answersQueries && !active.viewer.isStalled ? active.queries : undefined;
    const asked: Query = { offset, bytes: Buffer.from(query, "latin1"), replyKind, answerInstead };
    let isAsked: boolean | undefined;
    if (query === SIZE_REPORTS_QUERY) {
      // Size reports come from the agent, so the terminal has no say. The marker only keeps the answers in order.
      isAsked = queries?.hasOpen && queries.add({ ...asked, ...MARKER, standIn: own });
    } else if (query === CELLS_QUERY || (PIXELS_QUERIES.includes(query) && hasPixels(size))) {
      // Many terminals ignore these, and the agent knows the answer.
      isAsked = queries?.add({ ...asked, standIn: own });
      if (isAsked) queries?.add({ ...MARKER, offset, answerInstead() {} });
    } else {
      isAsked = queries?.add(asked);
    }
    if (!isAsked) answerInstead();
  }

  /** Like `type`, but after the answers that the agent has already begun to give. */
  tell(text: string): void {
    if (this.waiting === 0) this.type(text);
    else this.typeWhenKnown(text);
  }

  /** The emulator must be asked now, since the answer depends on the place in the output. */
  private prepareAnswer(query: string, own: string | undefined): () => void {
    if (own !== undefined) return () => this.tell(own);
    const answer = this.screen.ask(query);
    return () => this.typeWhenKnown(answer);
  }

  private typeWhenKnown(answer: Promise<string> | string): void {
    this.waiting++;
    this.lastAnswer = this.lastAnswer.then(async () => {
      const text = await answer;
      this.waiting--;
      this.type(text);
    });
  }
}
