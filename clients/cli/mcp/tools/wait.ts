// The tool that waits until a session needs attention.
import * as z from "zod";
import { ACTIVITY_STATES, NEEDY_STATES } from "#lib/activity/activity.js";
import { hasReason } from "#lib/base/errors.js";
import { OutOfReach } from "../reach.js";
import { defineTool, MARKS } from "../tool.js";
import { describeSession, INPUT, OUTPUT } from "./fields.js";

const MAX_NAMED_SESSIONS = 100;

export const WAIT_TOOL = defineTool({
  name: "wait",
  description:
    "Waits until a coding agent, a long command or a job in any of the sessions is in one of the states, and returns " +
    "at once if one is already. `blocked` lasts until the program has taken an answer, so after you send one, wait " +
    "for working, done or error. A terminal's `done` and `error` last until you send to it, and a job's until you " +
    "read its log. A plain command that ends within 10 seconds has no state, so use exec for those.",
  annotations: MARKS.reads,
  input: {
    sessions: z
      .array(INPUT.session)
      .min(1)
      .max(MAX_NAMED_SESSIONS)
      .optional()
      .describe("Default: all that list_sessions gives now."),
    until: z
      .array(z.enum(ACTIVITY_STATES))
      .min(1)
      .default([...NEEDY_STATES])
      .describe("The states that end the wait."),
    terminal: INPUT.terminal.describe("Goes by this terminal alone. Default: by each session's most urgent activity."),
    timeoutSeconds: INPUT.timeoutSeconds,
  },
  output: {
    timedOut: z.boolean().describe("If true, no session got there in time. Call again to go on waiting."),
    session: OUTPUT.session.nullable().describe("The first session that got there."),
  },
  async run({ sessions: named, until, terminal, timeoutSeconds }, { client, reach, signal, onProgress }) {
    const sessions = await (named ? Promise.all(named.map((name) => reach.find(name, signal))) : reach.list(signal));
    // To the SDK, an empty list means all of the user's sessions.
    if (sessions.length === 0) throw new OutOfReach("There is no session to wait for. See create_session.");
    onProgress(`Waiting for ${until.join(" or ")}`);
    try {
      const timeout = timeoutSeconds * 1000;
      const session = await client.sessions.waitFor({ sessions, until, terminal, timeout, signal });
      return { timedOut: false, session: describeSession(session) };
    } catch (error) {
      if (hasReason(error, "timeout")) return { timedOut: true, session: null };
      throw error;
    }
  },
});
