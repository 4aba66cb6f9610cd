// netclode shell: makes or finds a session, and attaches the user's terminal to it.

import { type Command, Option } from "commander";
import type { EarlyStream, ViewerOptions } from "#clients/sdk/attach/open-stream.js";
import type { NodeClient, PredictMode, Session } from "#clients/sdk/node/index.js";
import { shownName } from "#clients/sdk/session.js";
import { unpulledWarning } from "#clients/sdk/unpulled-warning.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { abortable } from "#lib/base/waiting.js";
import { checkTerminalName } from "#lib/terminal/terminal-name.js";
import { DEFAULT_SCROLLBACK_LINES, DEFAULT_TERMINAL, MAX_SCROLLBACK_LINES } from "#proto/limits.js";
import { note, warn } from "../console/output.js";
import { withProgress } from "../console/progress.js";
import type { PictureMode } from "../pictures/picture-input.js";
import { type DetachKey, parseDetachKey } from "../tty/detach-key.js";
import { hasTrueColor } from "../tty/true-color.js";
import type { WindowWatch } from "../tty/window-watch.js";
import { commandLine } from "./shared/command-line.js";
import { examples } from "./shared/help-examples.js";
import { type NewSessionFlags, newSessionOptions } from "./shared/new-session.js";
import { modeParser, optionParser, parseCount } from "./shared/option-parsers.js";
import { checkProjectFlags, createWithProject, type ProjectFlags, projectOptions } from "./shared/project-flags.js";
import { readySession } from "./shared/ready-session.js";
import { withClient } from "./shared/with-client.js";

/**
 * Signals that end a shell without the user asking, as at a shutdown or when memory runs out. So SIGINT is not one. The
 * numbers are the sandbox's, and not all those of Windows.
 */
const FATAL_SIGNALS: Record<number, string> = { 1: "SIGHUP", 6: "SIGABRT", 9: "SIGKILL", 11: "SIGSEGV", 15: "SIGTERM" };
const PREDICT_MODES = ["auto", "always", "never"] as const;
const PICTURE_MODES = ["auto", "paths", "never"] as const;

interface Flags extends NewSessionFlags, ProjectFlags {
  terminal: string;
  cwd?: string;
  readOnly?: boolean;
  scrollback: number;
  detachKey: DetachKey;
  predict: PredictMode;
  pictures: PictureMode;
  forward?: boolean;
  rm?: boolean;
  next?: boolean;
  onResume?: string;
}

interface Operands {
  ref: string | undefined;
  argv: string[];
}

export function addShell(program: Command): void {
  const forNewSessions = [
    ...newSessionOptions(),
    ...projectOptions(),
    new Option("--rm", "delete the new session when its shell exits"),
  ];
  const command = program
    .command("shell")
    .description("open a shell in a new session, or attach to one")
    .usage("[options] [session] [-- <command...>]")
    .argument("[session]", "a name, an id or a prefix of one")
    .argument("[command...]", "a program to start if the terminal is new; a shell follows when it ends")
    .option("-t, --terminal <name>", "which of the session's terminals", DEFAULT_TERMINAL)
    .option("--cwd <dir>", "where a new shell starts, relative to the workspace")
    .addOption(new Option("--next", "attach to the terminal that has needed you longest").conflicts("terminal"))
    .option("--on-resume <command>", 'a shell command that the terminal runs after each pause; "" removes it')
    .addOption(new Option("--read-only", "watch without typing or resizing").conflicts("onResume"))
    .addOption(
      new Option("--forward", "while attached, reach the session's ports on this machine's localhost").conflicts(
        "readOnly",
      ),
    )
    .option(
      "--scrollback <lines>",
      `how much history to restore, up to ${MAX_SCROLLBACK_LINES}`,
      parseCount,
      DEFAULT_SCROLLBACK_LINES,
    )
    .addOption(
      new Option("--detach-key <key>", "such as ctrl-a, or none")
        .argParser(optionParser(parseDetachKey))
        .default(parseDetachKey("ctrl-]"), "ctrl-]"),
    )
    .addOption(
      new Option("--predict <when>", "show keys before their echo comes; auto does on a slow link")
        .choices(PREDICT_MODES)
        .argParser(modeParser(PREDICT_MODES))
        .env("NETCLODE_PREDICT")
        .default("auto"),
    )
    .addOption(
      new Option(
        "--pictures <when>",
        "upload a picture at Ctrl+V and when its path is pasted; paths leaves Ctrl+V alone",
      )
        .choices(PICTURE_MODES)
        .argParser(modeParser(PICTURE_MODES))
        .env("NETCLODE_PICTURES")
        .default("auto"),
    )
    .addHelpText(
      "after",
      examples(
        "shell",
        "shell --name fix --from . -- claude",
        "shell --name api --repo https://example.com/team/api.git",
        "shell --secret ANTHROPIC_API_KEY --allow @npm -- claude",
        "shell api --terminal logs",
        "shell api -t agent --on-resume 'claude --continue' -- claude",
        "shell --next",
      ),
    );
  for (const option of forNewSessions) command.addOption(option);

  command.action(async () => {
    const flags = command.opts<Flags>();
    const { ref, argv } = readOperands(command);
    const existing = flags.next ? "--next" : ref;
    const misplaced = existing !== undefined && forNewSessions.find((option) => option.attributeName() in flags);
    if (misplaced)
      command.error(`error: ${misplaced.long} is for a new session. Leave out either it or "${existing}".`);
    if (existing === undefined && flags.readOnly)
      command.error("error: --read-only needs a session to watch. See `netclode ls`.");
    if (argv.length > 0 && (flags.next || flags.readOnly))
      command.error(`error: ${flags.next ? "--next" : "--read-only"} starts no terminal, so it takes no command.`);
    checkProjectFlags(flags, command);
    if (!process.stdin.isTTY) {
      throw new NetclodeError(
        "invalid",
        "A shell needs a terminal on stdin. From a script, use `netclode exec` or `netclode terminals send`.",
      );
    }
    await withClient(command, async (client, signal) => {
      if (!flags.next) return shell(client, { ref, argv }, flags, command, signal);
      const { session, terminal } = await client.terminals.next({ session: ref, signal });
      return shell(client, { ref: session.id, argv }, { ...flags, terminal }, command, signal);
    });
  });
}

/** commander drops the `--`, so by itself it would take the first word of `shell -- make` for a session. */
function readOperands(command: Command): Operands {
  const dashes = process.argv.indexOf("--", 2);
  const argv = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  const [ref, ...others] = command.args.slice(0, command.args.length - argv.length);
  if (others.length > 0)
    command.error("error: too many arguments. Put -- before a command, as in: netclode shell api -- make");
  return { ref, argv };
}

async function shell(
  client: NodeClient,
  { ref, argv }: Operands,
  flags: Flags,
  command: Command,
  signal: AbortSignal,
): Promise<void> {
  const { terminal, cwd, readOnly, scrollback, detachKey, onResume, predict, pictures, forward } = flags;
  const isNew = ref === undefined;
  // Check the name before making a session, since a session that has started is kept even if its shell cannot open.
  if (isNew) checkTerminalName(terminal);
  const viewer = { terminal, cwd, command: argv, onResume, readOnly, scrollback, signal };
  const lookup = findSession(client, ref, flags, signal);
  const [session, { attachTerminal }, { window, early }] = await Promise.all([
    lookup,
    import("../tty/attach-terminal.js"),
    openEarly(client, ref, viewer, lookup),
  ]);
  if (isNew) note(`Created session ${session.name} (${session.id}). ${detachKey.hint}`.trim());
  const warnings = warningsAbout(session);
  const reattach = reattachCommand(session, flags, command);
  const sayKept = (): void => {
    note(`Session ${session.name} is kept. Return with: ${reattach}`);
    note(`Delete it with: ${commandLine(["sessions", "delete", session.id], command)}`);
  };

  const end = await attachTerminal(client, session, {
    ...viewer,
    readOnly: readOnly || session.role === "watcher",
    predict,
    pictures,
    forward,
    detachKey,
    warnings,
    window,
    early,
  })
    .catch((error: unknown) => {
      if (isNew && !hasReason(error, "session-not-found")) sayKept();
      throw error;
    })
    .finally(() => window.stop());
  if (end.kind === "detached") {
    if (end.unsentBytes > 0)
      warn(`${end.unsentBytes} bytes of input had not been sent or not confirmed, and may be lost.`);
    note(`Detached from ${shownName(session)}. Reattach with: ${reattach}`);
    return;
  }
  // The sandbox is untrusted, and only the low byte of a code reaches the caller.
  process.exitCode = end.code >= 0 && end.code <= 255 ? end.code : 255;
  const fatalSignal = FATAL_SIGNALS[end.code - 128];
  if (flags.rm && fatalSignal) {
    warn(`The exit code ${end.code} may mean that ${fatalSignal} ended the shell, so --rm has deleted nothing.`);
    sayKept();
  } else if (flags.rm) {
    if (await mayDelete(client, session, signal))
      await withProgress(`Deleting ${session.name}`, () => client.sessions.delete(session, { signal }));
    else sayKept();
  } else if (isNew) {
    note(`Session ${session.name} keeps its files. Return with: ${reattach}`);
  }
}

/** Measures the window, and begins the attach to an existing session, both while the session is being looked up. */
async function openEarly(
  client: NodeClient,
  ref: string | undefined,
  viewer: ViewerOptions,
  lookup: Promise<Session>,
): Promise<{ window: WindowWatch; early: EarlyStream | undefined }> {
  const { WindowWatch } = await import("../tty/window-watch.js");
  const window = new WindowWatch();
  if (ref === undefined) return { window, early: undefined };
  // If the pixels came later, the program would be resized a second time.
  await Promise.race([window.measured, lookup]);
  const { isTTY } = process.stdout;
  const options = { ...viewer, size: window.size, answersQueries: isTTY, hasTrueColor: hasTrueColor() };
  return { window, early: client.terminals.openEarly(ref, options, isTTY, lookup) };
}

/** --rm asks only if work would be lost. */
async function mayDelete(client: NodeClient, session: Session, signal: AbortSignal): Promise<boolean> {
  const warning = await abortable(unpulledWarning(client, session), signal);
  if (!warning) return true;
  warn(warning);
  const { confirm } = await import("../console/prompts.js");
  return confirm(`Delete ${session.name} anyway?`, signal);
}

async function findSession(
  client: NodeClient,
  ref: string | undefined,
  flags: Flags,
  signal: AbortSignal,
): Promise<Session> {
  if (ref === undefined) return createWithProject(client, flags, signal);
  const session = await client.sessions.get(ref, { signal });
  return flags.readOnly || session.role === "watcher" ? session : readySession(client, session, signal);
}

function warningsAbout({ role, isolated, status, statusReason }: Session): string[] {
  if (role === "watcher") return ["You may only watch this session."];
  const warnings: string[] = [];
  if (!isolated)
    warnings.push(
      "This session is not isolated: it is a plain folder, and its programs can reach all your files. `netclode doctor` says why.",
    );
  if (status === "ready" && statusReason) warnings.push(statusReason);
  return warnings;
}

function reattachCommand({ id }: Session, { terminal, readOnly, forward }: Flags, command: Command): string {
  const words = ["shell", id];
  if (terminal !== DEFAULT_TERMINAL) words.push("--terminal", terminal);
  if (readOnly) words.push("--read-only");
  if (forward) words.push("--forward");
  return commandLine(words, command);
}
