// Reads the status of a coding agent that shows it only in the window's title.
import type { Status } from "./status.js";

/** "ready" is the sign of an agent that waits for a task, whether or not it has just finished one. */
const SIGNS: readonly { pattern: RegExp; app: string; meaning: "working" | "blocked" | "ready" }[] = [
  { pattern: /^[✦⏲]\ufe0f?\s/, app: "gemini", meaning: "working" },
  { pattern: /^✋\ufe0f?\s/, app: "gemini", meaning: "blocked" },
  { pattern: /^◇\s/, app: "gemini", meaning: "ready" },
  // These two send reports instead, unless they are old, or something such as tmux stands in between.
  { pattern: /^[◐◑]\s/, app: "claude-code", meaning: "working" },
  { pattern: /^✳\ufe0f?\s/, app: "claude-code", meaning: "ready" },
  { pattern: /^\W*(?=Action Required)/, app: "codex", meaning: "blocked" },
  // A spinner of braille dots.
  { pattern: /^[\u2800-\u28ff]\s/, app: "", meaning: "working" },
];

/** `before` is what the earlier titles came to. It is returned itself if the new one changes nothing. */
export function statusAfterTitle(title: string, before: Status | undefined): Status | undefined {
  const sign = SIGNS.find(({ pattern }) => pattern.test(title));
  // A program with a spinner just takes it out of the title when it has finished.
  const hadSpinner = before?.app === "" || before?.app === "codex";
  if (!sign && !hadSpinner) return undefined;
  const message = (sign ? title.replace(sign.pattern, "") : title).trim();
  const app = sign?.app ?? "";
  if (sign?.meaning === "working") {
    const isSame = before?.state === "working" && before.message === message;
    return isSame ? before : { state: "working", kind: "", message, app };
  }
  if (sign?.meaning === "blocked") {
    return before?.state === "blocked" ? before : { state: "blocked", kind: "permission", message, app };
  }
  if (before?.state === "working" || before?.state === "blocked") return { state: "done", kind: "", message, app };
  return before ?? { state: "idle", kind: "", message: "", app };
}
