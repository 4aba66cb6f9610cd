// The tools that make sessions.
import * as z from "zod";
import type { Session } from "#clients/sdk/api.js";
import { hasReason } from "#lib/base/errors.js";
import { pageOf, shorten } from "../bounds/lists.js";
import type { McpFlags } from "../flags.js";
import { type Call, defineTool, MARKS, type Tool } from "../tool.js";
import { describeSession, INPUT, OUTPUT } from "./fields.js";

const CHOICES = {
  name: z.string().optional().describe("Letters, digits, dots, dashes and underscores. Default: a generated name."),
  env: INPUT.env.describe("Environment variables for its later commands and terminals."),
};

const NEW_SESSION = {
  session: OUTPUT.session,
  projects: z.array(z.string()).describe("The folders of its workspace that were copied in or cloned."),
};

export function newSessionTools(flags: McpFlags): Tool[] {
  const createSession = defineTool({
    name: "create_session",
    description: [
      "Makes a session, which is a sandbox with its own files, and waits until it is ready.",
      ...whatItStartsWith(flags),
      "The user has decided which secrets, hosts and size it gets.",
      `You may have ${flags.maxSessions} of your own at a time, so delete those that are no longer needed.`,
    ].join(" "),
    annotations: MARKS.makesSession,
    input: {
      ...CHOICES,
      repos: z.array(z.string()).optional().describe("Git URLs to clone into the workspace, as URL or URL#BRANCH."),
    },
    output: NEW_SESSION,
    run: async (choices, call) => describeNew(await call.maker.create(choices, call), call),
  });
  return [createSession, forkSession];
}

const forkSession = defineTool({
  name: "fork_session",
  description:
    "Makes a session from a copy of another's files, tools, variables and network rules, to try something in " +
    "parallel. Running programs are not copied, and the source is not changed.",
  annotations: MARKS.makesSession,
  input: {
    session: INPUT.session.describe("The name or id of the session to copy."),
    snapshot: INPUT.snapshot.optional().describe("Copies this snapshot. Default: the files as they are now."),
    ...CHOICES,
  },
  output: NEW_SESSION,
  async run({ session, snapshot, ...choices }, call) {
    const source = await call.reach.find(session, call.signal);
    return describeNew(await call.maker.fork(source, snapshot, choices, call), call);
  },
});

function whatItStartsWith({ fork, from, repo }: McpFlags): string[] {
  const sentences: string[] = [];
  if (fork !== undefined) sentences.push(`It starts as a fork of the template ${fork}.`);
  if (from !== undefined) sentences.push("It gets a copy of the user's project, as that is at the time of the call.");
  if (repo !== undefined) sentences.push("It gets clones of the repositories that the user has named.");
  return sentences;
}

async function describeNew(
  session: Session,
  { client, signal }: Call,
): Promise<z.input<z.ZodObject<typeof NEW_SESSION>>> {
  const projects = await client.projects.list(session, { signal }).catch((error: unknown) => {
    // An older server knows of no projects.
    if (hasReason(error, "unsupported")) return [];
    throw error;
  });
  const names = projects.map(({ name }) => shorten(name));
  return { session: describeSession(session), projects: pageOf(names, 0).items };
}
