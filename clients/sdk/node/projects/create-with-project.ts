// Makes a session with a project in it. If the project does not arrive, the session goes again.
import { join, parse } from "node:path";
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { abortable, onAbort } from "#lib/base/waiting.js";
import type { Author } from "#lib/git/objects.js";
import { ProjectService } from "#proto/netclode/v1/project_pb.js";
import type { Session } from "../../session.js";
import type { CreateOptions, Sessions } from "../../sessions.js";
import type { Rpc } from "../../transport/rpc.js";
import { GitSettings } from "./git-settings.js";
import { localGit, withScratchFolder } from "./local-folder.js";
import { readRepository } from "./outgoing-repository.js";
import type { ProjectOptions, SessionWithProject } from "./project-options.js";
import { findProjectSource } from "./project-source.js";
import { type OutgoingProject, sendProject } from "./send-project.js";

const { method } = ProjectService;
/** The CLI gives a command five seconds to clean up after Ctrl+C. */
const USE_CHECK_MS = 3_000;

export interface Creation {
  rpc: Rpc;
  sessions: Sessions;
  /** Makes a new session, and waits until it is ready. */
  create(): Promise<Session>;
}

type Options = ProjectOptions & Pick<CreateOptions, "repos">;

export async function createWithProject(creation: Creation, options: Options): Promise<SessionWithProject> {
  const { from, include = [], repos = [] } = options;
  if (from === undefined && include.length > 0) throw new NetclodeError("invalid", "`include` needs `from`.");
  const result =
    from === undefined
      ? { session: await creation.create(), project: null }
      : await createAndCopy(creation, from, options);
  if (repos.length > 0) await setAuthor(creation.rpc, result.session, options);
  return result;
}

async function createAndCopy(creation: Creation, from: string, options: Options): Promise<SessionWithProject> {
  // This ends any git that is still running, however the copy ends.
  const gitCommands = new AbortController();
  const stopListening = onAbort(options.signal, (error) => gitCommands.abort(error));
  try {
    return await withScratchFolder(async (scratchFolder) => {
      const source = await findProjectSource(from, options.include ?? [], gitCommands.signal);
      // The project is read while the session starts, and until then the progress shown is the session's.
      let hasStarted = false;
      const top = readRepository(source, join(scratchFolder, "top"), (step) => {
        if (hasStarted) options.onCopyProgress?.(`Reading ${source.name}: ${step}`);
      });
      const isRead = top.catch(() => {});
      try {
        await creation.rpc.require("projects", options);
        const session = await creation.create();
        hasStarted = true;
        const project = await copyOrDelete(creation, session, { source, top, scratchFolder }, options);
        if (project !== source.name)
          options.onWarning?.(`The name ${source.name} is taken in the workspace, so the project is in ${project}.`);
        return { session, project };
      } finally {
        gitCommands.abort();
        await isRead;
      }
    });
  } catch (error) {
    throw NetclodeError.from(error, "failed");
  } finally {
    stopListening();
  }
}

async function copyOrDelete(
  { rpc, sessions }: Creation,
  session: Session,
  project: OutgoingProject,
  options: Options,
): Promise<string> {
  const readUseMark = async (signal?: AbortSignal): Promise<string> =>
    (await rpc.callRetrying(method.listProjects, { session: session.id, keepPaused: true }, { signal })).useMark;
  const markBefore = readUseMark();
  markBefore.catch(() => {});
  try {
    return await sendProject(rpc, session.id, project, options);
  } catch (thrown) {
    const error = NetclodeError.from(thrown, "failed");
    let outcome = `Session ${session.name} was deleted again.`;
    try {
      const signal = AbortSignal.timeout(USE_CHECK_MS);
      const marks = await abortable(Promise.all([markBefore, readUseMark(signal)]), signal);
      if (marks[0] === marks[1]) await sessions.delete(session);
      else outcome = `Session ${session.name} is kept without the project, since it has been used meanwhile.`;
    } catch (refusal) {
      if (hasReason(refusal, "session-not-found")) throw error;
      outcome = `Session ${session.name} is kept, and may lack the project. ${messageOf(refusal)}`;
    }
    if (!options.signal?.aborted)
      throw new NetclodeError(error.reason, `${error.message}\n${outcome}`, { cause: error });
    options.onWarning?.(outcome);
    throw error;
  }
}

/** The clones are of use without an author, so a failure here is only a warning. */
async function setAuthor(rpc: Rpc, session: Session, { signal, onWarning }: Options): Promise<void> {
  const author = await findAuthor(signal);
  if (!author) return;
  try {
    await rpc.callRetrying(method.setAuthor, { session: session.id, ...author }, { signal });
  } catch (error) {
    // An older server clones as it always has.
    if (!hasReason(error, "unsupported")) onWarning?.(`Your Git name and email were not set. ${messageOf(error)}`);
  }
}

/** The user's general setting comes first, since the current folder's repository may have nothing to do with the clones. */
async function findAuthor(signal: AbortSignal | undefined): Promise<Author | undefined> {
  for (const folder of [parse(process.cwd()).root, process.cwd()]) {
    // This machine needs no git for a clone.
    const settings = await GitSettings.read(localGit(folder, signal)).catch(() => undefined);
    const author = settings?.author();
    if (author?.email) return author;
  }
  return undefined;
}
