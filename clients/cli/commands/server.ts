// netclode server: starts, stops and inspects the control plane on this machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { LocalServer, ServerWait } from "#clients/sdk/node/endpoints/local-server.js";
import { NetclodeError } from "#lib/base/errors.js";
import { onAbort } from "#lib/base/waiting.js";
import { parseListenAddress } from "#lib/urls/listen-address.js";
import { interruptible } from "../console/interruption.js";
import { note, print, printJson } from "../console/output.js";
import { withProgress } from "../console/progress.js";
import { examples } from "./shared/help-examples.js";
import { optionParser } from "./shared/option-parsers.js";

interface Flags {
  listen?: string;
  json?: boolean;
  follow?: boolean;
}

export function addServer(program: Command): void {
  const server = program
    .command("server")
    .description("manage the control plane on this machine")
    .addHelpText("after", examples("server status"));
  const add = (
    name: string,
    description: string,
    example: string,
    run: (server: LocalServer, flags: Flags) => Promise<void>,
  ): Command =>
    server
      .command(name)
      .description(description)
      .addHelpText("after", examples(`server ${name} ${example}`.trim()))
      .action(async (flags: Flags) => {
        const { LocalServer } = await import("#clients/sdk/node/endpoints/local-server.js");
        await run(new LocalServer(process.env), flags);
      });
  const listenOption = (): Option =>
    new Option(
      "--listen <host:port>",
      "where to serve the API and the web client (default: a loopback port)",
    ).argParser(optionParser(checkListenAddress));

  add("start", "start it in the background; any other command does so too", "--listen 127.0.0.1:7000", start).addOption(
    listenOption(),
  );
  add("run", "run it in the foreground, with its log on stdout", "--listen 127.0.0.1:7000", run).addOption(
    listenOption(),
  );
  add("status", "say whether it is running, and where", "--json", status).option("--json", "print {url, pid}");
  add("logs", "print its log", "--follow", logs).option("-f, --follow", "keep printing as it grows");
  add("stop", "stop it; sessions keep running", "", stop);
}

/** Throws if `text` is no address. The server is given the text as it was typed. */
function checkListenAddress(text: string): string {
  parseListenAddress(text);
  return text;
}

function withServerProgress<Result>(run: (wait: ServerWait) => Promise<Result>): Promise<Result> {
  return interruptible((signal) => withProgress("", (onProgress) => run({ signal, onProgress })));
}

async function stop(server: LocalServer): Promise<void> {
  const wasRunning = await withServerProgress((wait) => server.stop(wait));
  note(
    wasRunning ? "Stopped the local control plane. Sessions keep running." : "The local control plane was not running.",
  );
}

async function start(server: LocalServer, { listen }: Flags): Promise<void> {
  const running = server.status();
  const port = listen === undefined ? 0 : parseListenAddress(listen).port;
  if (running && port !== 0 && !running.url.endsWith(`:${port}`)) throw alreadyRunning(running.url);
  const { url, pid } = await withServerProgress((wait) => server.start(listen, wait));
  note(`The local control plane is ${running ? "already " : ""}running at ${url}, as process ${pid}.`);
}

async function run(server: LocalServer, { listen }: Flags): Promise<void> {
  const running = server.status();
  if (running) throw alreadyRunning(running.url);
  await interruptible(async (signal) => {
    const child = server.run(listen);
    onAbort(signal, () => child.kill("SIGTERM"));
    const [code, endedBy] = await once(child, "exit");
    if (endedBy) throw new NetclodeError("failed", `The local control plane was ended by ${endedBy}.`);
    if (code !== 0)
      throw new NetclodeError("failed", "The local control plane has failed. The last line of its log says why.");
  });
}

async function status(server: LocalServer, { json }: Flags): Promise<void> {
  const running = server.status();
  if (!running)
    throw new NetclodeError(
      "unavailable",
      "The local control plane is not running. `netclode server start` starts it.",
    );
  const { url, pid } = running;
  if (json) printJson({ url, pid });
  else print(`Running at ${url}, as process ${pid}.`);
}

async function logs({ files: { logFile } }: LocalServer, { follow }: Flags): Promise<void> {
  if (!existsSync(logFile))
    throw new NetclodeError("not-found", "There is no log yet. `netclode server start` begins one.");
  await interruptible((signal) =>
    once(spawn("tail", ["-n", "+1", ...(follow ? ["-F"] : []), logFile], { stdio: "inherit", signal }), "exit"),
  );
}

function alreadyRunning(url: string): NetclodeError {
  return new NetclodeError(
    "conflict",
    `The local control plane is already running at ${url}. Run \`netclode server stop\` first.`,
  );
}
