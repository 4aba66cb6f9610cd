// The session's own `netclode` command: a script that starts a small CLI, and the Unix socket on which that calls.
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http2";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "#lib/base/errors.js";
import { shellWord } from "#lib/base/shell-word.js";
import type { Logger } from "#lib/host/logger.js";
import { sessionSocketPath } from "#lib/host/session-socket.js";
import type { HttpHandler } from "#lib/rpc/node/http-handler.js";
import { HTTP2_OPTIONS, superviseConnection } from "#lib/rpc/node/http2-settings.js";
import type { Environment } from "../processes/environment.js";
import { installScript, SCRIPT_MARK, socketPath } from "./install.js";

/** Each running command has one. This leaves room to wait for every job and to follow it, all at once. */
const MAX_CONNECTIONS = 512;
/** Where the build puts clients/cli/in-session.ts, beside the agent's own files. */
const CLI = fileURLToPath(new URL("command/in-session.js", import.meta.url));

/**
 * Whoever can open the socket can run commands as the user anyway, so `handler` checks no token. This never throws: a
 * full or damaged home must not keep the user out.
 */
export async function serveNetclodeCommand(environment: Environment, handler: HttpHandler, log: Logger): Promise<void> {
  try {
    const socket = socketPath(sessionSocketPath(environment.home));
    const server = createServer(HTTP2_OPTIONS, handler);
    server.maxConnections = MAX_CONNECTIONS;
    server.on("session", (session) => session.on("stream", superviseConnection(session)));
    await once(server.listen(socket), "listening");
    server.on("error", (err) => log.error({ err }, "cannot accept a command"));
    chmodSync(socket, 0o600);
    const path = join(environment.ownFolder, "bin/netclode");
    installScript(path, script(path, socket), environment.home);
  } catch (error) {
    log.warn({ reason: messageOf(error) }, "cannot set up the netclode command");
  }
}

function script(path: string, socket: string): string {
  return `#!/bin/sh
# The session's own netclode, which has "jobs" and "notify". ${SCRIPT_MARK}

# Finds the netclode that this one hides. One that is earlier on PATH may be a shim that leads back here.
find_next() {
  earlier=: is_past=
  IFS=:
  set -f
  for folder in $PATH; do
    program=\${folder:-.}/netclode
    if [ "$program" -ef ${shellWord(path)} ]; then
      is_past=yes
    elif [ -z "$is_past" ]; then
      earlier=$earlier$folder:
    elif [ -f "$program" ] && [ -x "$program" ]; then
      case $earlier in
        *:"$folder":*) ;;
        *) printf %s "$program"; return ;;
      esac
    fi
  done
}
netclode_next=$(find_next)
case $1 in
  jobs | notify) ;;
  *) [ -z "$netclode_next" ] || exec "$netclode_next" "$@" ;;
esac

# NODE_OPTIONS is meant for the user's own Node. The CLI puts it back for what it passes on.
# The -- keeps Node from acting on an --env-file among the arguments.
set -- ${shellWord(socket)} "$netclode_next" "$NODE_OPTIONS" "$@"
unset NODE_OPTIONS
exec ${shellWord(process.execPath)} -- ${shellWord(CLI)} "$@"
`;
}
