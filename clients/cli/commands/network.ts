// netclode network: shows and changes what a session may reach, and lists what it has asked for.
import type { Command } from "commander";
import type { Network, NetworkLogEntry } from "#clients/sdk/api.js";
import { undecidedHosts } from "#clients/sdk/network-verdicts.js";
import { readHostPattern, splitHosts } from "#lib/network/host-patterns.js";
import { PRESETS } from "#lib/network/presets.js";
import { ageOf } from "../console/activity-cells.js";
import { type Cell, note, printJson, printTable } from "../console/output.js";
import { commandLine } from "./shared/command-line.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

const MAX_HINTS = 5;

type Flags = { json?: boolean };

export function addNetwork(program: Command): void {
  const network = program
    .command("network")
    .description("see and change what a session that was made with --allow or --secret may reach")
    .addHelpText("after", examples("network log api", "network allow api example.com", "network show api"));
  const addForSession = (name: string, description: string, json: string): Command =>
    network
      .command(name)
      .description(description)
      .argument("<session>", "a name, an id or a prefix of one")
      .option("--json", `print ${json}`);

  addForSession("show", "list a session's rules and secrets", "{fenced, rules, secrets}")
    .addHelpText("after", examples("network show api"))
    .action(show);

  addForSession("allow", "let a session reach these hosts, at once", "{fenced, rules, secrets}")
    .argument("<host...>", "example.com, *.example.com, HOST:PORT, * or a preset; without a port, 80 and 443")
    .addHelpText("after", examples("network allow api example.com @pypi", "network allow api '*.example.com:8443'"))
    .action((ref: string, hosts: string[], flags: Flags, command: Command) =>
      change("allow", ref, hosts, flags, command),
    );

  addForSession("deny", "refuse these hosts, and end the connections to them", "{fenced, rules, secrets}")
    .argument("<host...>", "as for allow; without a port, every port")
    .addHelpText("after", examples("network deny api telemetry.example.com", "network deny api '*'"))
    .action((ref: string, hosts: string[], flags: Flags, command: Command) =>
      change("deny", ref, hosts, flags, command),
    );

  addForSession(
    "log",
    "list the hosts that a session has asked for",
    "an array of {host, port, allowed, count, lastAt}",
  )
    .addHelpText("after", examples("network log api"))
    .action(showLog);

  network
    .command("presets")
    .description("list the groups of hosts that a rule can name, such as @npm")
    .option("--json", "print an array of {name, description, hosts}")
    .addHelpText("after", examples("network presets"))
    .action(({ json }: Flags) => {
      const presets = Object.entries(PRESETS).map(([name, preset]) => ({ name, ...preset }));
      const rows = presets.map(({ name, description, hosts }) => [name, description, hosts.join(", ")]);
      if (json) printJson(presets);
      else printTable([["PRESET", "FOR", "HOSTS"], ...rows]);
    });
}

function show(ref: string, { json }: Flags, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    const network = await client.network.get(ref, { signal });
    const rows = ruleRows(network);
    if (json) {
      printJson(network);
    } else if (!network.fenced) {
      const fork = commandLine(["sessions", "create", "--fork", ref, "--allow", "HOST"], command);
      note(`Session ${ref} is not fenced, so no rules limit it. For a copy that is, run: ${fork}`);
    } else if (rows.length === 0) {
      note(`Session ${ref} may reach nothing. \`netclode network allow\` adds a host.`);
    } else {
      printTable([["RULE", "HOST", "NOTE"], ...rows]);
      note("The last line that fits a host decides. A host that none fits is refused.");
    }
  });
}

/** The secrets come first, since any rule overrides them. */
function ruleRows({ rules, secrets }: Network): Cell[][] {
  const secretRows = secrets.flatMap(({ name, hosts }) => {
    if (hosts.length === 0) return [["secret", "", `${name}, which has been deleted`]];
    return hosts.map((host) => ["secret", host, name]);
  });
  const rows = rules.map(({ host, allowed }): Cell[] => [
    allowed ? { text: "allow", colour: "green" } : { text: "deny", colour: "red" },
    host,
    PRESETS[host]?.description ?? "",
  ]);
  return [...secretRows, ...rows];
}

function change(
  verb: "allow" | "deny",
  ref: string,
  typed: string[],
  { json }: Flags,
  command: Command,
): Promise<void> {
  return withClient(command, async (client, signal) => {
    const hosts = splitHosts(typed).map((host) => readHostPattern(host, verb === "allow"));
    const network = await client.network[verb](ref, hosts, { signal });
    if (json) printJson(network);
    else note(`Session ${ref} ${verb === "allow" ? "may now" : "may not"} reach ${hosts.join(", ")}.`);
  });
}

function showLog(ref: string, { json }: Flags, command: Command): Promise<void> {
  return withClient(command, async (client, signal) => {
    const log = await client.network.log(ref, { signal });
    if (json) {
      printJson(log);
    } else if (log.length === 0) {
      note(`Session ${ref} has asked for no host yet.`);
    } else {
      printTable([["HOST", "PORT", "OUTCOME", "COUNT", "LAST"], ...log.map(logRow)]);
      if (process.stdout.isTTY) hint(ref, undecidedHosts(await client.network.get(ref, { signal }), log), command);
    }
  });
}

function logRow({ host, port, allowed, count, lastAt }: NetworkLogEntry): Cell[] {
  const outcome: Cell = allowed ? { text: "allowed", colour: "green" } : { text: "refused", colour: "red" };
  return [host, `${port}`, outcome, `${count}`, `${ageOf(lastAt)} ago`];
}

/** The sandbox chose these hosts, so each gets a command of its own, and no single paste allows them all. */
function hint(ref: string, hosts: string[], command: Command): void {
  if (hosts.length === 0) return;
  note("");
  note("To allow a refused host that you trust:");
  for (const host of hosts.slice(0, MAX_HINTS)) note(`  ${commandLine(["network", "allow", ref, host], command)}`);
  if (hosts.length > MAX_HINTS) note(`  and so on, for ${hosts.length - MAX_HINTS} more`);
}
