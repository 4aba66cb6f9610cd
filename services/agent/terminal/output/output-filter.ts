// Appends a program's output to the log, without its queries and the shell's prompt marks. It sees every byte, so
// status is read here, where skipping a flood cannot lose it.
//
// When the shell ends, the log gets an escape sequence that holds its exit code. A program that prints that sequence
// could pass for the shell's end, so it is taken out too.
import { indexOfByte } from "#lib/base/find-byte.js";
import { EscapeScanner, type Sequence } from "#lib/terminal/escape-scanner.js";
import { TerminalModes } from "#lib/terminal/modes.js";
import { PROMPT_MARK } from "../../processes/shell-scripts.js";
import { replyKindOf } from "../queries/sequences.js";
import type { OutputLog } from "./output-log.js";

/** The log ends with this sequence, followed by the shell's exit code. */
const EXIT_PREFIX = "\x1b]9999;pty-exit;";
const ST = Buffer.from("\x1b\\");
const BEL = 0x07;

/** Hears what the output holds, in order. */
export interface OutputListener {
  /** It is called when the log ends just where the query stood. */
  query(query: string, replyKind: string): void;
  /** A private mode is turned on, even if it was on already. */
  modeSet(mode: number, wasOn: boolean): void;
  /** A whole sequence that stays in the log, other than those that only draw. */
  sequence(text: string): void;
  bell(): void;
  /** The shell is about to print its prompt, after a command that ended with `code`. */
  prompt(code: number): void;
}

export class OutputFilter {
  /** The modes that are in force at the end of the log. */
  readonly modes: TerminalModes;
  private readonly scanner = new EscapeScanner();
  private isDroppingPieces = false;

  constructor(
    private readonly log: OutputLog,
    private readonly listener: OutputListener,
  ) {
    this.modes = new TerminalModes((mode, wasOn) => listener.modeSet(mode, wasOn));
  }

  /** Returns whether the chunk was plain: only text, colours and erasing within a line. */
  push(chunk: Uint8Array): boolean {
    const { bytes, sequences, isPlain } = this.scanner.scan(chunk);
    let done = 0;
    // BEL also ends some sequences, and rings only outside them.
    let nextBel = indexOfByte(bytes, BEL);
    for (const sequence of sequences) {
      const { start, end, text, piece } = sequence;
      if (nextBel >= 0 && nextBel < end) {
        if (nextBel < start) this.listener.bell();
        nextBel = indexOfByte(bytes, BEL, end);
      }
      const isPromptMark = !piece && text.startsWith(PROMPT_MARK);
      const replyKind = piece ? undefined : replyKindOf(text);
      const isDropped = replyKind !== undefined || isPromptMark || this.isImitation(sequence);
      if (!isDropped && !piece) {
        this.modes.observe(text);
        this.listener.sequence(text);
        continue;
      }
      this.log.append(bytes.subarray(done, start));
      done = end;
      if (!isDropped) {
        this.log.appendPiece(bytes.subarray(start, end), piece === "last");
      } else if (sequence.interrupts) {
        // The dropped sequence cut an unfinished one short. Without a terminator in its place, that one would run on
        // into the bytes that follow, and together they could spell what was dropped.
        this.log.append(ST);
      }
      if (replyKind) this.listener.query(text, replyKind);
      if (isPromptMark) this.listener.prompt(Number.parseInt(text.slice(PROMPT_MARK.length), 10) || 0);
    }
    if (nextBel >= 0) this.listener.bell();
    this.log.append(done === 0 ? bytes : bytes.subarray(done));
    return isPlain;
  }

  /** Completes the log with the real exit sequence. */
  finish(code: number): void {
    const rest = this.scanner.flush();
    if (this.scanner.isInsideSequence && !this.isDroppingPieces) this.log.appendPiece(ST, true);
    else if (!Buffer.from(rest).toString("latin1").startsWith(EXIT_PREFIX)) this.log.append(rest);
    this.log.append(Buffer.from(`${EXIT_PREFIX}${code}\x07`));
  }

  private isImitation({ text, piece }: Sequence): boolean {
    const isImitation = this.isDroppingPieces || text.startsWith(EXIT_PREFIX);
    this.isDroppingPieces = isImitation && piece === "more";
    return isImitation;
  }
}
