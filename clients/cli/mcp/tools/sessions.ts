// The tools that list, pause, resume and delete sessions.
import * as z from "zod";
import { unpulledWarning } from "#clients/sdk/unpulled-warning.js";
import { NetclodeError } from "#lib/base/errors.js";
import { pageOf } from "../bounds/lists.js";
import { defineTool, MARKS } from "../tool.js";
import { describeSession, INPUT, OUTPUT } from "./fields.js";

const listSessions = defineTool({
  name: "list_sessions",
  description: "Lists the sessions that you can reach, oldest first, with what each is doing.",
  annotations: MARKS.reads,
  input: { offset: INPUT.itemOffset },
  output: { sessions: z.array(OUTPUT.session), nextOffset: OUTPUT.nextOffset, warnings: OUTPUT.warnings },
  async run({ offset }, { reach, signal }) {
    const { items, nextOffset } = pageOf((await reach.list(signal)).map(describeSession), offset);
    return { sessions: items, nextOffset, warnings: reach.warnings() };
  },
});

const pauseSession = defineTool({
  name: "pause_session",
  description: "Ends all of a session's programs, with its terminals and running jobs, and keeps its files.",
  annotations: MARKS.destroysOnce,
  input: { session: INPUT.session },
  output: { session: OUTPUT.session },
  async run({ session }, { client, reach, signal }) {
    return { session: describeSession(await client.sessions.pause(await reach.find(session, signal), { signal })) };
  },
});

const resumeSession = defineTool({
  name: "resume_session",
  description: "Starts a paused session again. Tools that run or write something do that themselves.",
  annotations: MARKS.addsOnce,
  input: { session: INPUT.session },
  output: { session: OUTPUT.session },
  async run({ session }, { client, reach, signal }) {
    return { session: describeSession(await client.sessions.resume(await reach.find(session, signal), { signal })) };
  },
});

const deleteSession = defineTool({
  name: "delete_session",
  description:
    "Deletes a session with all its files and snapshots, for good. It refuses if a project there has work that the " +
    "user has not fetched with `netclode pull`, unless you pass `discardWork`.",
  annotations: MARKS.destroysOnce,
  input: {
    session: INPUT.session,
    discardWork: z.boolean().default(false).describe("Deletes it even if it has such work."),
  },
  output: { deleted: z.string().describe("The session's name.") },
  async run({ session, discardWork }, { client, reach, signal }) {
    const found = await reach.find(session, signal);
    const warning = discardWork ? "" : await unpulledWarning(client, found);
    if (warning) {
      const advice = `The user can fetch it with \`netclode pull ${found.name}\`. To lose it, pass discardWork.`;
      throw new NetclodeError("conflict", `${warning} ${advice}`);
    }
    await client.sessions.delete(found, { signal });
    reach.forget(found.id);
    return { deleted: found.name };
  },
});

export const SESSION_TOOLS = [listSessions, pauseSession, resumeSession, deleteSession];
