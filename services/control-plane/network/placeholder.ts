// Makes the text that a session has in place of a secret.
import { randomBytes } from "node:crypto";

/**
 * Programs tell kinds of key apart by how they start, so a placeholder starts as its value does. Only these published
 * prefixes are kept: in any other value, the first characters may be part of what is secret.
 */
const PREFIXES = [
  /^sk-ant-([a-z]{3,5}\d\d-)?/,
  /^sk-((proj|svcacct|admin|or-v1)-)?/,
  /^[sr]k_(live|test)_/,
  /^(gh[pousr]_|github_pat_|glpat-)/,
  /^(AIza|npm_|pypi-|hf_|xai-|gsk_|xox[abpr]-)/,
];

/** The word in it tells whoever sees one that it is no key. */
export function makePlaceholder(value: string): string {
  const prefix = PREFIXES.map((pattern) => pattern.exec(value)?.[0]).find(Boolean) ?? "";
  return `${prefix}netclode${randomBytes(20).toString("hex")}`;
}
