// Logs the life of one attach for operators: each line holds the word "terminal", and none holds its data.
import type { Message } from "@bufbuild/protobuf";
import type { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { Logger } from "#lib/host/logger.js";
import { decode } from "#lib/rpc/stream.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";
import { type AttachRequest, AttachResponseSchema } from "#proto/netclode/v1/terminal_pb.js";

const LENGTH_DELIMITED = 2;
/** A message's first byte is the protobuf tag of its frame. Comparing that spares decoding the terminal's output. */
const OPENED_TAG = (AttachResponseSchema.field.opened.number << 3) | LENGTH_DELIMITED;
const EXIT_TAG = (AttachResponseSchema.field.exit.number << 3) | LENGTH_DELIMITED;
const MAX_FIELD_LENGTH = 64;

export class AttachLog {
  private readonly fields: Record<string, string | boolean>;
  private phase: "opening" | "attached" | "exited" = "opening";

  constructor(
    private readonly log: Logger,
    user: string,
  ) {
    this.fields = { user };
  }

  requested(request: Message): void {
    const { session, frame } = request as AttachRequest;
    this.fields.session = printable(session, MAX_FIELD_LENGTH);
    if (frame.case !== "open") return;
    this.fields.terminal = printable(frame.value.terminal, MAX_FIELD_LENGTH) || DEFAULT_TERMINAL;
    if (frame.value.resume) this.fields.reconnect = true;
    if (frame.value.readOnly) this.fields.readOnly = true;
  }

  found(sessionId: string): void {
    this.fields.session = sessionId;
  }

  madeReadOnly(): void {
    this.fields.readOnly = true;
  }

  /** Logs each phase once, whatever the agent sends. */
  readonly responded = (message: Uint8Array): void => {
    if (message[0] === OPENED_TAG && this.phase === "opening") {
      this.phase = "attached";
      this.log.info(this.fields, "terminal attached");
    } else if (message[0] === EXIT_TAG && this.phase === "attached") {
      const { frame } = decode(AttachResponseSchema, message);
      this.phase = "exited";
      this.log.info({ ...this.fields, code: frame.case === "exit" ? frame.value.code : undefined }, "terminal exited");
    }
  };

  ended(error: NetclodeError | undefined): void {
    const fields = { ...this.fields, reason: error?.message };
    if (this.phase === "opening") this.log.warn(fields, "terminal attach failed");
    else if (this.phase === "attached") this.log.info(fields, "terminal detached");
  }
}
