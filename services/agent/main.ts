// The agent program: one for each session, inside its sandbox.
import { closeSync, readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { messageOf } from "#lib/base/errors.js";
import { tuneHeapForStreams } from "#lib/host/heap-tuning.js";
import { createLogger } from "#lib/host/logger.js";
import { AGENT_TITLE } from "#lib/host/state-folder.js";
import { type AgentOptions, startAgent } from "./server.js";

/** Lets the answer to Stop, and the viewers' last frames, leave first. */
const EXIT_DELAY_MS = 20;

/** Settings come as flags and files, so that none is in the environment that the user's processes could read. */
function readOptions(): Omit<AgentOptions, "onStopped"> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    options: {
      session: text,
      home: text,
      port: text,
      "listen-fd": text,
      "key-file": text,
      "key-fd": text,
      restore: text,
      "shares-processes": { type: "boolean" },
    },
  });
  const keySource = values["key-file"] ?? Number(values["key-fd"]);
  if (!values.session || Number.isNaN(keySource) || !(values.port ?? values["listen-fd"])) {
    throw new Error("The agent needs --session, --key-file or --key-fd, and --port or --listen-fd.");
  }
  const key = Buffer.from(readFileSync(keySource, "utf8").trim(), "hex");
  if (typeof keySource === "number") closeSync(keySource);
  if (key.length !== 32) throw new Error("The agent's key must be 64 hex digits.");
  return {
    sessionId: values.session,
    key,
    home: values.home ?? "/agent",
    listen: values.port ? { port: Number(values.port) } : { fd: Number(values["listen-fd"]) },
    restoreProgram: values.restore,
    sharesProcesses: values["shares-processes"] ?? false,
  };
}

try {
  const options = readOptions();
  // A local agent would otherwise inherit the umask of whichever command started the control plane.
  process.umask(0o022);
  // With this title, a user's `pkill node` spares the agent. It also shows a local control plane that the agent has
  // read its key.
  process.title = AGENT_TITLE;
  const log = createLogger("info", { session: options.sessionId });
  // Exiting would take every shell along, which is worse than whatever one call has left undone.
  process.on("uncaughtException", (err) => log.error({ err }, "uncaught error"));
  const stop = await startAgent({ ...options, onStopped: () => setTimeout(() => process.exit(0), EXIT_DELAY_MS) }, log);
  tuneHeapForStreams();
  process.on("SIGTERM", stop).on("SIGINT", stop);
} catch (error) {
  createLogger("fatal").fatal(messageOf(error));
  process.exit(1);
}
