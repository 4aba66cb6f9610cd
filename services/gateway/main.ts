// The gateway program: the only way out of fenced sessions, and the only program that uses secrets' values.
import { messageOf } from "#lib/base/errors.js";
import { CANNOT_START_EXIT_CODE } from "#lib/gateway/local-files.js";
import { createLogger } from "#lib/host/logger.js";
import { LOG_LEVEL, oneOf, readSettings } from "#lib/host/settings.js";

try {
  process.title = "netclode-gateway";
  const settings = readSettings(process.env, {
    NETCLODE_BACKEND: oneOf("local", "kubernetes"),
    NETCLODE_LOG_LEVEL: LOG_LEVEL,
  });
  const log = createLogger(settings.NETCLODE_LOG_LEVEL);
  // Exiting would cut every session's streams, which is worse than whatever one connection has left undone.
  process.on("uncaughtException", (err) => log.error({ err }, "uncaught error"));
  const { runGateway } =
    settings.NETCLODE_BACKEND === "local"
      ? await import("./backends/local.js")
      : await import("./backends/kubernetes.js");
  process.exit(await runGateway(process.env, log));
} catch (error) {
  createLogger("fatal").fatal(messageOf(error));
  process.exit(CANNOT_START_EXIT_CODE);
}
