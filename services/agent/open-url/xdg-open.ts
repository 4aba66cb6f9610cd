// The sandbox's xdg-open: a script that hands its URL to the agent over a Unix socket, and prints the answer.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { shellWord } from "#lib/base/shell-word.js";
import type { Logger } from "#lib/host/logger.js";
import { MAX_URL_LENGTH } from "#lib/urls/openable-url.js";
import { installScript, SCRIPT_MARK, socketPath } from "../in-session/install.js";
import type { Environment } from "../processes/environment.js";
import type { UrlRequests } from "./url-requests.js";

const MAX_CONNECTIONS = 32;
const OPENED = "opened";

/**
 * The Node program that the script runs. It sends the URL as a line of JSON. Each line of the answer is a message for
 * the user, or else OPENED.
 */
const CLIENT_SCRIPT = `const [path, url] = process.argv.slice(1);
const socket = require("net").connect(path);
socket.write(JSON.stringify(url) + "\\n");
process.exitCode = 4;
require("readline").createInterface(socket)
  .on("line", (line) => {
    if (line === "${OPENED}") process.exitCode = 0;
    else console.error("xdg-open: " + line);
  })
  .on("error", () => console.error("xdg-open: The agent does not answer. Open it yourself: " + url));`;

/** Never throws: a full or damaged home must not keep the user out. */
export async function serveXdgOpen(environment: Environment, urlRequests: UrlRequests, log: Logger): Promise<void> {
  try {
    const path = socketPath(join(environment.ownFolder, "links.sock"));
    const server = createServer((socket) => serveRequest(socket, urlRequests));
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen(path), "listening");
    server.on("error", (err) => log.error({ err }, "cannot accept a link"));
    install(environment, path);
  } catch (error) {
    log.warn({ reason: messageOf(error) }, "cannot set up xdg-open");
  }
}

function install({ browser, home }: Environment, socket: string): void {
  const script = `#!/bin/sh
# Asks the attached netclode client to open a link. ${SCRIPT_MARK}
[ $# = 1 ] || { echo "Usage: xdg-open URL" >&2; exit 1; }
unset NODE_OPTIONS
exec ${[process.execPath, "-e", CLIENT_SCRIPT, "--", socket].map(shellWord).join(" ")} "$1"
`;
  installScript(browser, script, home);
}

function serveRequest(socket: Socket, urlRequests: UrlRequests): void {
  const gone = new AbortController();
  let line = "";
  const ask = async (): Promise<void> => {
    let url = "";
    try {
      url = String(JSON.parse(line));
      const waiting = `Waiting for a client to attach and open ${printable(url, MAX_URL_LENGTH)}\n`;
      await urlRequests.open(url, () => socket.write(waiting), gone.signal);
      socket.end(`${OPENED}\n`);
    } catch (error) {
      socket.end(`${messageOf(error)} Open it yourself: ${printable(url, MAX_URL_LENGTH)}\n`);
    }
  };
  const onData = (text: string): void => {
    line += text;
    const isTooLong = line.length > 2 * MAX_URL_LENGTH;
    if (!isTooLong && !line.endsWith("\n")) return;
    socket.off("data", onData);
    if (isTooLong) socket.end(`A link may have at most ${MAX_URL_LENGTH} characters.\n`);
    else void ask();
  };
  socket.setEncoding("utf8").on("data", onData);
  socket.on("error", () => {}).on("close", () => gone.abort());
}
