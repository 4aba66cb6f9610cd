// TerminalService.Attach: turns one stream's frames into calls on a terminal, and back.

import { randomUUID } from "node:crypto";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Activity } from "#lib/activity/activity.js";
import { activityToMessage } from "#lib/activity/activity-message.js";
import { NetclodeError } from "#lib/base/errors.js";
import { Deferred } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { decodeAttachRequest, encodeOutput } from "#lib/rpc/attach-frames.js";
import { Heartbeat } from "#lib/rpc/heartbeat.js";
import { compileEarly } from "#lib/rpc/node/compile-early.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { ACKNOWLEDGE_BYTES, DEFAULT_TERMINAL, MIB, PROTOCOL_REVISION } from "#proto/limits.js";
import type { AttachRequest, AttachResponseSchema, Open, TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import type { UrlRequests } from "../open-url/url-requests.js";
import { clampSize, type Size } from "../terminal/size.js";
import type { Attachment } from "../terminal/terminal.js";
import type { OpenedTerminal, Terminals } from "../terminal/terminals.js";
import type { EchoReport } from "../terminal/viewers/echo-watch.js";
import type { Presence } from "../terminal/viewers/presence.js";
import type { SnapshotPart, ViewerSink } from "../terminal/viewers/viewer.js";

const MAX_CLIENT_ID_LENGTH = 128;
/** A viewer with more than this unsent is dismissed. It is twice the largest credit window. */
const MAX_UNSENT_BYTES = 4 * MIB;

type AttachStream = ServerStream<typeof TerminalService.method.attach>;
type Frame = MessageInitShape<typeof AttachResponseSchema>["frame"];

export async function serveAttach(
  stream: AttachStream,
  terminals: Terminals,
  urlRequests: UrlRequests,
  log: Logger,
): Promise<void> {
  const { frame } = await stream.first();
  if (frame.case !== "open") throw new NetclodeError("invalid", "The first frame of an attach must be `open`.");
  const open = frame.value;
  if (open.clientId.length > MAX_CLIENT_ID_LENGTH) {
    throw new NetclodeError("invalid", `A client id may have ${MAX_CLIENT_ID_LENGTH} characters.`);
  }
  compileEarly();
  const { terminal, isNew, notice } = terminalFor(terminals, open);
  const sink = new FrameSink(stream, open.resume !== undefined);
  const attachment = terminal.attach(
    {
      clientId: open.clientId || randomUUID(),
      user: open.user,
      size: clampSize(open.size),
      isReadOnly: open.readOnly,
      isWatcher: open.isWatcher,
      answersQueries: open.answersQueries,
      hasFocus: open.focus?.hasFocus,
      scrollback: open.scrollback,
      isReconnect: open.resume !== undefined,
      outputOffset: replayOffset(open, isNew),
    },
    sink,
  );
  const fields = { terminal: open.terminal || DEFAULT_TERMINAL, reconnect: open.resume !== undefined };
  log.info(fields, "terminal attached");
  const { instance } = terminal;
  const { size } = attachment;
  const inputReceived = BigInt(attachment.inputReceived);
  sink.send({
    case: "opened",
    value: {
      revision: PROTOCOL_REVISION,
      instance,
      created: isNew,
      inputReceived,
      size,
      notice,
      supportsPrediction: true,
    },
  });

  const heartbeat = new Heartbeat({ beat: () => sink.send({ case: "heartbeat", value: {} }), dead: sink.ended.reject });
  const opensUrls = open.opensLinks && !open.readOnly;
  const stopOffers = opensUrls
    ? urlRequests.addOpener((offer) => sink.send({ case: "linkOffer", value: offer ?? {} }))
    : undefined;
  try {
    attachment.start();
    stream.channel.listen({
      message(bytes) {
        const request = decodeAttachRequest(bytes);
        heartbeat.heard();
        dispatch(request, attachment);
        const { frame } = request;
        if (frame.case === "ping") sink.send({ case: "ping", value: {} });
        if (opensUrls && frame.case === "linkAnswer") urlRequests.answer(frame.value.id, frame.value.opened);
      },
      end(error) {
        if (error) sink.ended.reject(error);
        else sink.ended.resolve();
      },
    });
    await sink.ended.promise;
    attachment.leave("detached");
    log.info(fields, "terminal detached");
  } catch (error) {
    attachment.leave("lost");
    log.info({ ...fields, reason: NetclodeError.from(error).message }, "terminal detached");
    throw error;
  } finally {
    heartbeat.stop();
    stopOffers?.();
  }
}

/** Neither a reconnect nor a read-only viewer starts a shell. */
function terminalFor(terminals: Terminals, open: Open): OpenedTerminal {
  const { terminal: name, resume, readOnly, size, cwd, lacksTrueColor } = open;
  if (!resume && !readOnly) return terminals.open(name, clampSize(size), cwd, { hasTrueColor: !lacksTrueColor });
  const terminal = resume ? terminals.find(name) : terminals.require(name);
  if (!terminal)
    throw new NetclodeError(
      "terminal-gone",
      "The shell has gone, because the session has restarted. Its files are kept.",
    );
  if (resume && terminal.instance !== resume.instance) {
    throw new NetclodeError("terminal-gone", "The shell has gone, and a new one has taken its place.");
  }
  return { terminal, isNew: false, notice: "" };
}

/** A new terminal is replayed from its start. Undefined asks for a snapshot. */
function replayOffset({ resume }: Open, isNew: boolean): number | undefined {
  if (isNew) return 0;
  return resume?.outputOffset === undefined ? undefined : Number(resume.outputOffset);
}

function dispatch({ frame }: AttachRequest, attachment: Attachment): void {
  attachment.heard();
  if (frame.case === "input") attachment.input(Number(frame.value.offset), frame.value.data);
  else if (frame.case === "credit") attachment.credit(frame.value.bytes);
  else if (frame.case === "resize") attachment.resize(frame.value);
  else if (frame.case === "focus") attachment.setFocus(frame.value.hasFocus);
  else if (frame.case === "predict") attachment.setPredicting(frame.value.isOn);
  else if (frame.case === "open")
    throw new NetclodeError("invalid", "Only the first frame of an attach may be `open`.");
}

/** Sends without waiting. Credit bounds the output, unless a client gives credit for what it has not read. */
class FrameSink implements ViewerSink {
  readonly ended = new Deferred();
  /** How much of the client's input has reached the PTY, and how much of that the client has been told. */
  private written = 0;
  private announced = 0;

  /** The other users as the client knows them, in JSON. A client that reconnects may know of some who have left. */
  private knownOthers: string | undefined;

  constructor(
    private readonly stream: AttachStream,
    isReconnect: boolean,
  ) {
    this.knownOthers = isReconnect ? undefined : "[]";
  }

  send(frame: Frame): void {
    if (this.prepareToSend()) this.stream.send({ frame, inputWritten: BigInt(this.written) });
  }

  output(data: Uint8Array, endOffset: number): void {
    if (this.prepareToSend()) this.stream.channel.send(encodeOutput(endOffset, data, this.written));
  }

  snapshot({ endOffset, ...part }: SnapshotPart): void {
    this.send({
      case: "snapshot",
      value: { ...part, endOffset: endOffset === undefined ? undefined : BigInt(endOffset) },
    });
  }

  resized(size: Size): void {
    this.send({ case: "resized", value: size });
  }

  shadow(data: Uint8Array, size: Size): void {
    this.send({ case: "shadow", value: { data, size } });
  }

  echoReport({ settledOffset, isCanonical, canonicalOffset }: EchoReport): void {
    const value = { settledOffset: BigInt(settledOffset), isCanonical, canonicalOffset: BigInt(canonicalOffset) };
    this.send({ case: "echoReport", value });
  }

  activity(activity: Activity | undefined, isReported: boolean): void {
    this.send({ case: "activity", value: { activity: activity && activityToMessage(activity), isReported } });
  }

  others(viewers: Presence[]): void {
    const json = JSON.stringify(viewers);
    if (json !== this.knownOthers) this.send({ case: "otherViewers", value: { viewers } });
    this.knownOthers = json;
  }

  inputWritten(offset: number): void {
    this.written = offset;
    // Every frame says how much has been written, so an empty one serves when there is no output.
    if (offset - this.announced >= ACKNOWLEDGE_BYTES) this.send({ case: undefined });
  }

  exit(code: number): void {
    this.send({ case: "exit", value: { code } });
  }

  dismissed(error: NetclodeError): void {
    this.ended.reject(error);
  }

  /** Every frame says how much input has been written. Dismisses a viewer that is not reading, and returns false. */
  private prepareToSend(): boolean {
    this.announced = this.written;
    const isReading = this.stream.channel.unsentBytes <= MAX_UNSENT_BYTES;
    if (!isReading) this.dismissed(new NetclodeError("unavailable", "The viewer is not reading."));
    return isReading;
  }
}
