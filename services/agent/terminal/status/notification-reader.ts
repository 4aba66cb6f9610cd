// Reads the text of the sequences with which programs ask a terminal for a desktop notification.
import { MAX_MESSAGE_LENGTH } from "#lib/activity/activity.js";
import { decodeBytes } from "./status.js";

/** Enough for a whole message in any script. */
const MAX_KITTY_BYTES = 4 * MAX_MESSAGE_LENGTH;

export class NotificationReader {
  /** The parts of a notification in kitty's protocol that is not complete yet. */
  private unfinished = { id: "", title: "", body: "" };

  /** Takes an OSC's number and the rest of it. Undefined unless that completes a notification. */
  read(command: string, rest: string): string | undefined {
    const [first = "", ...others] = rest.split(";");
    // iTerm2's. With a number first, it is one of ConEmu's commands instead, such as 9;4 for progress.
    if (command === "9") return /^\d*$/.test(first) ? undefined : decodeBytes(rest);
    if (command === "777" && first === "notify") return joinParts(others[0] ?? "", others.slice(1).join(";"));
    if (command === "99") return this.readKitty(first, others.join(";"));
    return undefined;
  }

  /** Of the keys, `i` is an id, `p` names the part, `e=1` means base64, and `d=0` that more parts follow. */
  private readKitty(metadata: string, payload: string): string | undefined {
    const keys = new Map(metadata.split(":").map((pair) => [pair.slice(0, 1), pair.slice(2)]));
    const id = keys.get("i") ?? "";
    if (id !== this.unfinished.id) this.unfinished = { id, title: "", body: "" };
    const part = keys.get("p") ?? "title";
    if (part === "title" || part === "body") {
      const bytes = keys.get("e") === "1" ? Buffer.from(payload, "base64").toString("latin1") : payload;
      this.unfinished[part] = (this.unfinished[part] + bytes).slice(0, MAX_KITTY_BYTES);
    }
    if (keys.get("d") === "0") return undefined;
    const { title, body } = this.unfinished;
    this.unfinished = { id, title: "", body: "" };
    // A probe, or a request to close a notification, has no text.
    return joinParts(title, body) || undefined;
  }
}

function joinParts(title: string, body: string): string {
  return decodeBytes([title, body].filter(Boolean).join(": "));
}
