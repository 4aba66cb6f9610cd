// netclode wait: returns once a session needs you.
import { type Command, InvalidArgumentError } from "commander";
import { shownName } from "#clients/sdk/session.js";
import { ACTIVITY_STATES, type ActivityState } from "#lib/activity/activity.js";
import { hasReason } from "#lib/base/errors.js";
import { TIMED_OUT_CODE } from "#proto/limits.js";
import { print, printJson, warn } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { parseDurationOption } from "./shared/option-parsers.js";
import { withClient } from "./shared/with-client.js";

interface Flags {
  until?: ActivityState[];
  terminal?: string;
  timeout?: number;
  json?: boolean;
}

export function addWait(program: Command): void {
  program
    .command("wait")
    .description("wait until a session is blocked, done or in error, and print its name")
    .argument("[session...]", "names, ids or prefixes of ids (default: all of yours)")
    .option("--until <states>", `any of ${ACTIVITY_STATES.join(", ")} (default: blocked,error,done)`, collectStates)
    .option("-t, --terminal <name>", "go by this terminal alone")
    .option("--timeout <duration>", "give up after this long, such as 10m, and exit with 124", parseDurationOption)
    .option("--json", "print the session as JSON")
    .addHelpText("after", examples("wait", "wait api web --until done,error --timeout 1h"))
    .action((sessions: string[], { until, terminal, timeout, json }: Flags, command: Command) =>
      withClient(command, async (client, signal) => {
        try {
          const session = await client.sessions.waitFor({ sessions, until, terminal, timeout, signal });
          if (json) printJson(session);
          else print(shownName(session));
        } catch (error) {
          if (!timeout || !hasReason(error, "timeout")) throw error;
          warn(error.message);
          process.exitCode = TIMED_OUT_CODE;
        }
      }),
    );
}

/** Takes states with commas or spaces between them, in any letter case. The option may be given several times. */
function collectStates(text: string, earlier: ActivityState[] = []): ActivityState[] {
  const words = text.toLowerCase().match(/[^\s,]+/g) ?? [""];
  const states = words.map((word) => {
    const state = ACTIVITY_STATES.find((known) => known === word);
    if (!state) throw new InvalidArgumentError(`"${word}" is not a state. Use any of ${ACTIVITY_STATES.join(", ")}.`);
    return state;
  });
  return [...earlier, ...states];
}
