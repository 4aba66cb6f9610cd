// The Program Status Protocol: a program says what it is doing with `ESC ] 7501 ; key=value:key=value ST`.
import { isUtf8 } from "node:buffer";
import { ACTIVITY_STATES, isResult, rankOf } from "#lib/activity/activity.js";
import { idleAfter, mostUrgent, type Status } from "./status.js";

const KINDS = ["permission", "question", "auth"];
/** With this, a program asks whether the protocol is understood. */
export const STATUS_PROBE = "\x1b]7501;?";
const PROBE_ANSWER = `${STATUS_PROBE}:states=idle,working,done,blocked,error:kinds=${KINDS.join(",")}`;
const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?$/;
/** The protocol's limits. The scanner enforces the one on the whole sequence, which is 4,096 bytes. */
const MAX_MESSAGE_BYTES = 2048;
const MAX_TITLE_BYTES = 192;
const MAX_APP_BYTES = 32;
const MAX_RECORDS = 64;

/** It ends as the probe does. It is empty if more follows the question mark, as when a terminal echoes the answer. */
export function answerToProbe(probe: string): string {
  const terminator = probe.slice(STATUS_PROBE.length);
  return terminator === "\x07" || terminator === "\x1b\\" ? PROBE_ANSWER + terminator : "";
}

interface StatusRecord {
  status: Status;
  /** The report's body as it came. It is empty once the status has been changed here. */
  body: string;
  /** For a result that has been seen, the body that it had. */
  seenBody?: string;
}

/** There is one record for each id. The empty id is the root, and "/" nests the others. */
export class ProgramReports {
  /** In the order of their last change. */
  private readonly records = new Map<string, StatusRecord>();
  /**
   * The body of the root's result, if that had been seen and the latest report cleared it. Codex clears its status when
   * it is suspended, and sends it again when it is continued. That is no new result.
   */
  private clearedSeenBody: string | undefined;

  get status(): Status | undefined {
    const status = mostUrgent([...this.records.values()].map((record) => record.status));
    const rootApp = this.records.get("")?.status.app;
    return status && !status.app && rootApp ? { ...status, app: rootApp } : status;
  }

  get isEmpty(): boolean {
    return this.records.size === 0;
  }

  /** `body` is what follows "7501;". Returns false, and changes nothing, if it is malformed or too large. */
  take(body: string): boolean {
    if (/[^\x20-\x7e]/.test(body)) return false;
    const fields = new Map(body.split(":").map(splitField));
    const id = fields.get("id") ?? "";
    if (fields.get("state") === "clear") {
      const seenBody = this.records.get("")?.seenBody;
      this.clear(id);
      if (id === "") this.clearedSeenBody = seenBody;
      return true;
    }
    const status = statusOf(fields);
    if (!status) return false;
    this.records.delete(id);
    if (this.records.size >= MAX_RECORDS) this.dropLeastUrgent();
    this.records.set(id, body === this.clearedSeenBody ? asSeen({ status, body }) : { status, body });
    this.clearedSeenBody = undefined;
    return true;
  }

  /** Removes the record with this id, and those nested in it. */
  clear(id = ""): void {
    this.clearedSeenBody = undefined;
    for (const known of this.records.keys()) {
      if (id === "" || known === id || known.startsWith(`${id}/`)) this.records.delete(known);
    }
  }

  /** The most urgent result, which is all that outlives the program. */
  result(): Status | undefined {
    return mostUrgent([...this.records.values()].map(({ status }) => status).filter(({ state }) => isResult(state)));
  }

  markResultsSeen(): void {
    for (const [id, record] of this.records) {
      if (isResult(record.status.state)) this.records.set(id, asSeen(record));
    }
  }

  /** The reports again, for the terminal of a viewer that has missed them. */
  replay(): string {
    const bodies = [...this.records.values()].map(({ body }) => body).filter(Boolean);
    return bodies.map((body) => `\x1b]7501;${body}\x1b\\`).join("");
  }

  /** Of equals, the oldest goes. */
  private dropLeastUrgent(): void {
    let worst = { id: "", rank: -1 };
    for (const [id, { status }] of this.records) {
      if (rankOf(status.state) > worst.rank) worst = { id, rank: rankOf(status.state) };
    }
    this.records.delete(worst.id);
  }
}

function asSeen({ status, body }: StatusRecord): StatusRecord {
  return { status: idleAfter(status), body: "", seenBody: body };
}

/** A value in base64 may itself end with "=". */
function splitField(field: string): [key: string, value: string] {
  const [key = "", ...value] = field.split("=");
  return [key, value.join("=")];
}

function statusOf(fields: Map<string, string>): Status | undefined {
  const state = ACTIVITY_STATES.find((known) => known === fields.get("state"));
  const message = decodeText(fields.get("msg") ?? "", MAX_MESSAGE_BYTES);
  const title = decodeText(fields.get("title") ?? "", MAX_TITLE_BYTES);
  const app = fields.get("app") ?? "";
  if (!state || message === undefined || title === undefined || app.length > MAX_APP_BYTES) return undefined;
  const kind = fields.get("kind") ?? "";
  return { state, kind: state === "blocked" && KINDS.includes(kind) ? kind : "", message: message || title, app };
}

/** Undefined unless it is base64 of UTF-8 text that fits, and has no control character. */
function decodeText(base64: string, maxBytes: number): string | undefined {
  if (!BASE64.test(base64)) return undefined;
  const bytes = Buffer.from(base64, "base64");
  if (bytes.length > maxBytes || !isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  return /\p{Cc}/u.test(text) ? undefined : text;
}
