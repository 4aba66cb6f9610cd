// Reads from a terminal's input which keys edit a line in a way that can be guessed.
import { eastAsianWidth } from "get-east-asian-width";
import { REPLY } from "#lib/terminal/replies.js";
import { type Edit, isPlainCharacter } from "./line.js";

/** "other" is any key whose effect is unknown, such as Return or Ctrl+C. */
export type Key = Edit | { kind: "other" };

const OTHER: Key = { kind: "other" };
/** Nobody types this much at once, so it is a paste. */
const MAX_TYPED_BYTES = 256;
const PASTE_START = "\x1b[200~";
/** A control sequence, ESC with what follows it, or one character. */
const ONE_KEY = /\x1b\[[0-?]*[ -/]*[@-~]|\x1bO?.|./gsu;
const ARROW = /^\x1b(?:O|\[(?:1;(\d+)(?::\d)?)?)([CD])$/;
/** The kitty protocol sends key:shifted key:key in the standard layout; modifiers:event; text. */
const KITTY_KEY = /^\x1b\[(\d+)(?::(\d*)(?::\d*)?)?(?:;(\d*)(?::\d)?(?:;(\d+))?)?u$/;
/** xterm's modifyOtherKeys sends 27; modifiers; key. */
const MODIFIED_KEY = /^\x1b\[27;(\d+);(\d+)~$/;
/** These change nothing: a key's release, a press of a lock or a modifier alone, and a mouse move with no button. */
const NO_KEY =
  /^\x1b\[(?:[\d:]+;\d+:3[;\d:]*[A-Zu~]|(?:573(?:58|59|60)|574(?:4[1-9]|5[0-4]))(?:;[\d:]*)?u|<35;\d+;\d+M)$/;
const SHIFT = 1;
const CAPS_LOCK = 64;
const NUM_LOCK = 128;
/** The kitty protocol numbers keys such as F1 from here up. */
const FIRST_FUNCTION_KEY = 0xe000;

export function readKeys(input: Uint8Array): Key[] {
  if (input.length > MAX_TYPED_BYTES) return [OTHER];
  const text = new TextDecoder().decode(input).replace(REPLY, "");
  if (text.includes(PASTE_START)) return [OTHER];
  const sequences = text.match(ONE_KEY) ?? [];
  return sequences.filter((sequence) => !NO_KEY.test(sequence)).map(readKey);
}

function readKey(sequence: string): Key {
  const arrow = ARROW.exec(sequence);
  if (arrow) {
    if ((modifiersOf(arrow[1]) & ~CAPS_LOCK) !== 0) return OTHER;
    return { kind: arrow[2] === "D" ? "left" : "right" };
  }
  const kitty = KITTY_KEY.exec(sequence);
  if (kitty) {
    const [, code, shiftedCode, modifierField, textCode] = kitty;
    const modifiers = modifiersOf(modifierField);
    if ((modifiers & ~(SHIFT | CAPS_LOCK)) !== 0) return OTHER;
    if (textCode) return keyOfCode(textCode);
    if (modifiers === 0) return keyOfCode(code);
    // Without the text, only the terminal knows what Caps Lock makes of a key.
    return modifiers === SHIFT && shiftedCode ? keyOfCode(shiftedCode) : OTHER;
  }
  const modified = MODIFIED_KEY.exec(sequence);
  if (modified) return modifiersOf(modified[1]) === SHIFT ? keyOfCode(modified[2]) : OTHER;
  return keyOfCharacter(sequence);
}

/** The field holds the modifiers' bits plus one. */
function modifiersOf(field: string | undefined): number {
  return (Number(field || 1) - 1) & ~NUM_LOCK;
}

function keyOfCode(code: string | undefined): Key {
  return Number(code) < FIRST_FUNCTION_KEY ? keyOfCharacter(String.fromCodePoint(Number(code))) : OTHER;
}

function keyOfCharacter(text: string): Key {
  if (text === "\x7f") return { kind: "backspace" };
  if (!isPlainCharacter(text)) return OTHER;
  return { kind: "insert", text, width: eastAsianWidth(text.codePointAt(0) ?? 0) };
}
