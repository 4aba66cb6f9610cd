// netclode completion. Each shell's script asks the hidden `__complete` command, so it never goes out of date.
import { Argument, type Command } from "commander";
import { shownName } from "#clients/sdk/session.js";
import { nameFor } from "#lib/base/session-names.js";
import { NO_HOSTS, patternFor } from "#lib/network/host-patterns.js";
import { PRESETS } from "#lib/network/presets.js";
import { WELL_KNOWN_SECRETS } from "#lib/network/secret-rules.js";
import { print } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

/** Tab must not hang on a control plane that is out of reach. */
const LIST_TIMEOUT_MS = 2_000;

const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_netclode() {
  local IFS=$'\\n' line=\${COMP_LINE:0:COMP_POINT} words
  IFS=$' \\t' read -ra words <<<"$line"
  [[ $line == *[[:blank:]] ]] && words+=("")
  COMPREPLY=($(netclode __complete -- "\${words[@]:1}" 2>/dev/null))
  [[ \${COMPREPLY[*]} == *: ]] && compopt -o nospace 2>/dev/null
  return 0
}
complete -o default -F _netclode netclode`,
  zsh: `#compdef netclode
_netclode() {
  local -a found
  found=(\${(f)"$(netclode __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ! $#found )); then _files
  elif [[ $found[1] == *: ]]; then compadd -S '' -a found
  else compadd -a found
  fi
}
if [[ $funcstack[1] == _netclode ]]; then _netclode "$@"; else compdef _netclode netclode; fi`,
  fish: `function __netclode_complete
  set -l current (commandline -ct)
  netclode __complete -- (commandline -opc)[2..-1] "$current" 2>/dev/null
end
complete -c netclode -f -a '(__netclode_complete)'
complete -c netclode -n '__fish_seen_subcommand_from cp paste dotfiles' -F
complete -c netclode -l env-file -l dotfiles -r -F`,
};

export function addCompletion(program: Command): void {
  program
    .command("completion")
    .description(
      "print a script that completes commands, and the names of sessions, jobs, snapshots, variables and secrets",
    )
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .addHelpText(
      "after",
      examples("completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/netclode.fish"),
    )
    .action((shell: string) => print(SCRIPTS[shell] ?? ""));

  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .action(async (words: string[]) => {
      const current = words.pop() ?? "";
      const found = await candidates(program, words, current);
      for (const word of found) if (word.startsWith(current)) print(word);
    });
}

/** Returns the words that may follow `words`. If there are none, the shell offers file names. */
async function candidates(program: Command, words: string[], current: string): Promise<string[]> {
  let command = program;
  const operands: string[] = [];
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    const option = [...command.options, ...program.options].find(({ long, short }) => word === long || word === short);
    const subcommand = command.commands.find((known) => [known.name(), ...known.aliases()].includes(word));
    if (word === "--") return [];
    if (option?.required) {
      // The next word is the option's value.
      at++;
      if (at === words.length) return flagValues(program, option.name(), current);
    }
    if (option?.long === "--url") program.setOptionValue("url", words[at]);
    if (subcommand) command = subcommand;
    else if (!word.startsWith("-")) operands.push(word);
  }
  const help = command.createHelp();
  if (current.startsWith("-")) {
    const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
    return options.map(({ long }) => long).filter((long) => long !== undefined);
  }
  if (command.commands.length > 0) return help.visibleCommands(command).map((known) => known.name());

  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  if (argument?.name() === "session") return sessionNames(program);
  if (argument?.name() === "port" || argument?.name() === "ports") return openPorts(program, operands[0] ?? "");
  if (argument?.name() === "job") return jobNames(program, operands[0] ?? "");
  if (argument?.name() === "snapshot") return snapshotNames(program, operands[0] ?? "");
  if (argument?.name() === "name" && command.parent?.name() === "env") return variableNames(program, operands[0] ?? "");
  if (argument?.name() === "name" && command.parent?.name() === "secrets")
    return [...new Set([...(await secretNames(program)), ...WELL_KNOWN_SECRETS.keys()])];
  if (argument?.name() === "who") return sharedWith(program, operands[0] ?? "");
  if (argument?.name() === "secret") return secretNames(program);
  if (argument?.name() === "host") return [...(await loggedHosts(program, operands[0] ?? "")), ...Object.keys(PRESETS)];
  if (argument?.name() === "value") return flagValues(program, operands[0] ?? "", current);
  if (command.name() === "cp" && current)
    return (await sessionNames(program)).map((name) => `${name}:`).filter((name) => name !== current);
  return argument?.argChoices ?? [];
}

/** The values of a flag, which are also those of its default in `config set`. */
async function flagValues(program: Command, name: string, current: string): Promise<string[]> {
  if (name === "fork") return forkSources(program, current);
  if (name === "session") return sessionNames(program);
  if (name === "image") return imageNames(program);
  if (name === "secret") return secretNames(program);
  return name === "allow" ? [...Object.keys(PRESETS), NO_HOSTS] : [];
}

function sessionNames(program: Command): Promise<string[]> {
  return withClient(program, async (client) => {
    const signal = AbortSignal.timeout(LIST_TIMEOUT_MS);
    const [sessions, { user }] = await Promise.all([
      client.sessions.list({ signal }),
      client.tokens.current({ signal }),
    ]);
    const names = new Set(sessions.flatMap((session) => [shownName(session), nameFor(user, session)]));
    return [...names].filter(isPlainWord);
  }).catch(() => []);
}

/** Tab resumes no session, so a paused one offers nothing. */
function jobNames(program: Command, session: string): Promise<string[]> {
  return withClient(program, async (client) => {
    const jobs = await client.jobs.list(session, { keepPaused: true, signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return jobs.map(({ name }) => name).filter(isPlainWord);
  }).catch(() => []);
}

function snapshotNames(program: Command, session: string): Promise<string[]> {
  return withClient(program, async (client) => {
    const snapshots = await client.snapshots.list(session, { signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return snapshots.map(({ name }) => name).filter(isPlainWord);
  }).catch(() => []);
}

/** Offers sessions, and after an @ that session's snapshots. */
async function forkSources(program: Command, current: string): Promise<string[]> {
  const [, session] = /^(.+)@[^/]*$/.exec(current) ?? [];
  if (session === undefined) return sessionNames(program);
  return (await snapshotNames(program, session)).map((name) => `${session}@${name}`);
}

function variableNames(program: Command, session: string): Promise<string[]> {
  return withClient(program, async (client) => {
    const names = await client.env.list(session, { signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return names.filter(isPlainWord);
  }).catch(() => []);
}

function openPorts(program: Command, session: string): Promise<string[]> {
  return withClient(program, async (client) => {
    const ports = await client.ports.list(session, { signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return ports.map(({ port }) => `${port}`);
  }).catch(() => []);
}

function secretNames(program: Command): Promise<string[]> {
  return withClient(program, async (client) => {
    const secrets = await client.secrets.list({ signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return secrets.map(({ name }) => name).filter(isPlainWord);
  }).catch(() => []);
}

function imageNames(program: Command): Promise<string[]> {
  return withClient(program, async (client) => {
    return (await client.sessions.images({ signal: AbortSignal.timeout(LIST_TIMEOUT_MS) })).filter(isPlainWord);
  }).catch(() => []);
}

function sharedWith(program: Command, session: string): Promise<string[]> {
  return withClient(program, async (client) => {
    const shares = await client.shares.list(session, { signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return shares.map(({ user, id }) => user ?? id ?? "").filter(isPlainWord);
  }).catch(() => []);
}

/** One that needs a port is left out, since bash takes a colon for the end of a word. */
function loggedHosts(program: Command, session: string): Promise<string[]> {
  return withClient(program, async (client) => {
    const log = await client.network.log(session, { signal: AbortSignal.timeout(LIST_TIMEOUT_MS) });
    return [...new Set(log.map(patternFor))].filter(isPlainWord);
  }).catch(() => []);
}

/** Shells paste a candidate into the command line as it is. */
function isPlainWord(name: string): boolean {
  return /^[\w.@+/-]+$/.test(name);
}
