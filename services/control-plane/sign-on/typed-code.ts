// The code that a user reads in a terminal and types into a browser elsewhere, such as BCDF-GHJK-LMNP.
import { NetclodeError } from "#lib/base/errors.js";
import type { Seals } from "./seals.js";

/** Without the look-alikes 0, O, 1 and I. It has 32 letters, so each byte picks one without a bias. */
const ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const BODY_LENGTH = 10;
/** The last letters follow from the others, so that a mistyped code is refused although no replica has stored it. */
const CHECK_LENGTH = 2;

/** It depends on a key, so nobody can search for a challenge that gives someone else's code. */
export function codeFor(seals: Seals, challenge: string): string {
  return complete(seals, lettersOf(seals.derive("code", challenge), BODY_LENGTH));
}

/** Returns the code as `codeFor` writes it, or throws. */
export function readTypedCode(seals: Seals, typed: string): string {
  const letters = typed.toUpperCase().replace(/[^A-Z0-9]/g, "");
  const code = complete(seals, letters.slice(0, BODY_LENGTH));
  if (letters.length === BODY_LENGTH + CHECK_LENGTH && code.replaceAll("-", "") === letters) return code;
  throw new NetclodeError("invalid", "That is not a code from `netclode login`. Check each letter.");
}

function complete(seals: Seals, body: string): string {
  return (body + lettersOf(seals.derive("check", body), CHECK_LENGTH)).replace(/.{4}(?=.)/g, "$&-");
}

function lettersOf(bytes: Buffer, length: number): string {
  return Array.from(bytes.subarray(0, length), (byte) => ALPHABET[byte % ALPHABET.length]).join("");
}
