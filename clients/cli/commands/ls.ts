// netclode ls: lists sessions with what they are doing, once or as they change.
import type { Command } from "commander";
import type { Client, Session, SessionStatus } from "#clients/sdk/api.js";
import { shownName } from "#clients/sdk/session.js";
import { rankOf } from "#lib/activity/activity.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";
import { activityText, ageOf, stateCell } from "../console/activity-cells.js";
import { LiveTable } from "../console/live-table.js";
import {
  type Cell,
  type Colour,
  isSmartTerminal,
  note,
  print,
  printJson,
  printTable,
  warn,
} from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

const NO_SESSIONS = "There are no sessions. `netclode shell` makes one.";
const RECONNECTING = "The connection is lost, so this may be out of date. Reconnecting.";
/** How often a live table's times are brought up to date. */
const TICK_MS = 1_000;

const STATUS_COLOURS: Readonly<Record<SessionStatus, Colour>> = {
  starting: "yellow",
  ready: "green",
  pausing: "yellow",
  paused: "dim",
  error: "red",
};

/** Makes `command` list the sessions. `spelling` is how it is typed. */
export function addList(command: Command, spelling: string): void {
  command
    .description("list sessions, and see which of them need you")
    .option("-w, --watch", "keep the list current, until Ctrl+C")
    .option("--json", "print an array of sessions; with --watch, one array a line")
    .addHelpText("after", examples(`${spelling} --watch`, `${spelling} --json`))
    .action(({ watch, json }: { watch?: boolean; json?: boolean }) =>
      withClient(command, async (client, signal) => {
        // A watch would keep trying for ever, so this also reports a control plane that cannot be reached at all.
        const sessions = await client.sessions.list({ signal });
        if (!watch) printSessions(sessions, json);
        else if (json || !isSmartTerminal(process.stdout)) await printEachChange(client, json, signal);
        else await showLive(client, signal);
        signal.throwIfAborted();
      }),
    );
}

export function statusCell({ status }: Session): Cell {
  return { text: status, colour: STATUS_COLOURS[status] };
}

function printSessions(sessions: Session[], json: boolean | undefined): void {
  if (json) printJson(sessions);
  else if (sessions.length === 0) note(NO_SESSIONS);
  else printTable(tableOf(sessions));
}

function printEachChange(client: Client, json: boolean | undefined, signal: AbortSignal): Promise<void> {
  let printed: string | undefined;
  let isConnected = true;
  return client.sessions.watch({
    signal,
    onSessions(sessions) {
      isConnected = true;
      const line = JSON.stringify(sessions);
      if (line === printed) return;
      if (!json && printed !== undefined) print("");
      printed = line;
      if (json) print(line);
      else printSessions(sessions, false);
    },
    onDisconnect() {
      if (isConnected) warn(RECONNECTING);
      isConnected = false;
    },
  });
}

/** The most urgent come first, so that a window that is too small for all still shows those. */
async function showLive(client: Client, signal: AbortSignal): Promise<void> {
  const table = new LiveTable();
  let sorted: Session[] | undefined;
  let footer = "";
  const draw = (): void => {
    if (sorted) table.draw(sorted.length > 0 ? tableOf(sorted) : [[NO_SESSIONS]], footer);
  };
  const onResize = (): void => {
    table.clear();
    draw();
  };
  const rank = ({ activity }: Session): number => rankOf(activity?.state ?? "idle");
  const ticking = setInterval(draw, TICK_MS);
  process.stdout.on("resize", onResize);
  try {
    await client.sessions.watch({
      signal,
      onSessions(sessions) {
        sorted = sessions.toSorted((a, b) => rank(a) - rank(b));
        footer = "";
        draw();
      },
      onDisconnect() {
        footer = RECONNECTING;
        draw();
      },
    });
  } finally {
    clearInterval(ticking);
    process.stdout.off("resize", onResize);
  }
}

function tableOf(sessions: Session[]): Cell[][] {
  return [["ID", "NAME", "OWNER", "STATUS", "AGE", "ACTIVITY", "NOTE"], ...sessions.map(rowOf)];
}

function rowOf(session: Session): Cell[] {
  const { id, owner, role, createdAt, activity, statusReason } = session;
  const place = activity?.terminal && activity.terminal !== DEFAULT_TERMINAL ? `[${activity.terminal}]` : "";
  const notes = [
    role === "watcher" && "(read-only)",
    place,
    activity && activityText(activity),
    activity && statusReason ? `(${statusReason})` : statusReason,
  ];
  return [
    id,
    shownName(session),
    owner,
    statusCell(session),
    ageOf(createdAt),
    stateCell(activity),
    notes.filter(Boolean).join(" "),
  ];
}
