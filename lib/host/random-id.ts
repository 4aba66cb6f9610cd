// Ids for sessions and tokens.
import { randomInt } from "node:crypto";

/** Without the look-alikes i, l, o, 0 and 1. */
const LETTERS = "abcdefghjkmnpqrstuvwxyz";
const ALPHABET = `${LETTERS}23456789`;
const LENGTH = 12;

/** It starts with a letter, so that it is a valid DNS label and no parser takes it for a number. */
export function randomId(): string {
  const pick = (from: string): string => from.charAt(randomInt(from.length));
  return pick(LETTERS) + Array.from({ length: LENGTH - 1 }, () => pick(ALPHABET)).join("");
}
