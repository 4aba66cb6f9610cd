// Runs each call of a tool: connects on first use, reports progress, and turns a failure into a tool error.
import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import { connect } from "#clients/sdk/node/index.js";
import { NetclodeError } from "#lib/base/errors.js";
import { finishesWithin } from "#lib/base/waiting.js";
import { shorten } from "./bounds/lists.js";
import type { McpFlags } from "./flags.js";
import { Reach } from "./reach.js";
import { SessionMaker } from "./session-maker.js";
import type { Call, Tool } from "./tool.js";

/** With the bound on each call's output, this bounds the server's memory. */
const MAX_OPEN_CALLS = 64;
const PROGRESS_INTERVAL_MS = 1_000;
/** How long the calls that were aborted get to end their commands. A signal leaves the process five seconds. */
const CLEAN_UP_MS = 4_000;
const MAX_ERROR_LENGTH = 4_000;

type Request = ServerContext["mcpReq"];
type Connection = Pick<Call, "client" | "reach" | "maker">;

export class CallRunner {
  private connection: Connection | undefined;
  private readonly openCalls = new Set<Promise<unknown>>();

  constructor(private readonly flags: McpFlags) {}

  async run(tool: Tool, input: unknown, request: Request): Promise<CallToolResult> {
    if (this.openCalls.size >= MAX_OPEN_CALLS) {
      return toolError(new NetclodeError("limit", `${MAX_OPEN_CALLS} calls are open already. Let some of them end.`));
    }
    const running = withProgressNotifications(request, async (onProgress) =>
      tool.run(input, { ...this.connect(), signal: request.signal, onProgress }),
    );
    this.openCalls.add(running);
    try {
      const result = await running;
      // Clients of the revisions before 2025-06-18 read only the text.
      return { structuredContent: result, content: [{ type: "text", text: JSON.stringify(result) }] };
    } catch (thrown) {
      const error = NetclodeError.from(thrown);
      return toolError(this.connection?.reach.conceal(error) ?? error);
    } finally {
      this.openCalls.delete(running);
    }
  }

  /** Call it after the open calls have been aborted. Sessions stay as they are. */
  async close(): Promise<void> {
    await finishesWithin(Promise.allSettled(this.openCalls), CLEAN_UP_MS);
    this.connection?.client.close();
  }

  /** It throws if there is no login, and is then tried again by the next call. It never prompts. */
  private connect(): Connection {
    if (!this.connection) {
      const client = connect({ url: this.flags.url });
      const reach = new Reach(client, this.flags);
      this.connection = { client, reach, maker: new SessionMaker(client, reach, this.flags) };
    }
    return this.connection;
  }
}

/** It has no structured content, since some clients would check that against the tool's output schema. */
function toolError({ reason, message }: NetclodeError): CallToolResult {
  const lines = message.slice(0, MAX_ERROR_LENGTH).split("\n");
  const text = `${reason}: ${lines.map((line) => shorten(line, MAX_ERROR_LENGTH)).join("\n")}`;
  return { isError: true, content: [{ type: "text", text }] };
}

/** If the client has asked for progress, it hears how many seconds have passed, and what is being done. */
async function withProgressNotifications<Result>(
  request: Request,
  work: (onProgress: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  const progressToken = request._meta?.progressToken;
  if (progressToken === undefined) return work(() => {});

  let progress = 0;
  let message = "Working";
  const timer = setInterval(() => {
    if (request.signal.aborted) return;
    progress++;
    // It fails only if the client has gone, which aborts the call too.
    request.notify({ method: "notifications/progress", params: { progressToken, progress, message } }).catch(() => {});
  }, PROGRESS_INTERVAL_MS);
  try {
    return await work((text) => {
      message = shorten(text);
    });
  } finally {
    clearInterval(timer);
  }
}
