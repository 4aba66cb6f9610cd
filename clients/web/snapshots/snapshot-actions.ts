// What can be done with one snapshot, and the questions that come first.
import type { Session, Snapshot } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";
import { sinceSnapshot } from "../changes/since.js";
import type { PageContext, SignedInContext } from "../context.js";
import { questionsAbout } from "../shared/session-actions.js";
import type { MenuItem } from "../ui/menu.js";
import { shortTime } from "../ui/time.js";
import { type Outcome, type Restore, type Revert, scopeText } from "./snapshot-tasks.js";

/** While a task runs on the session's snapshots, only its diff and a fork are offered. */
export function snapshotActions(app: SignedInContext, session: Session, snapshot: Snapshot): MenuItem[] {
  const fork: MenuItem = {
    label: "Fork",
    run: () => {
      app.forking.value = { session, snapshot };
    },
  };
  const diff: MenuItem = { label: "Show the diff", run: () => showChanges(app, session, snapshot) };
  if (app.snapshotTasks.isBusy(session)) return mayManage(session) ? [diff, fork] : [diff];
  const remove: MenuItem = { label: "Delete", isDangerous: true, run: () => askToDelete(app, session, snapshot) };
  return [
    diff,
    { label: "Restore the workspace", run: () => askToRestore(app, session, { snapshot }) },
    { label: "Restore the whole home", run: () => askToRestore(app, session, { snapshot, home: true }) },
    ...(mayManage(session) ? [fork, remove] : []),
  ];
}

export function showChanges({ router }: SignedInContext, session: Session, snapshot: Snapshot): void {
  router.change({ changes: session.id, since: sinceSnapshot(snapshot.name) });
}

export async function askToRestore(app: SignedInContext, session: Session, restore: Restore): Promise<void> {
  const { snapshot, path, home = false, force = false } = restore;
  const sentences = [
    `This goes back to ${snapshot.name}, from ${shortTime(snapshot.createdAt)}, and removes what was added since.`,
    undoSentence(force),
  ];
  const endsPrograms = home && session.status !== "paused";
  if (endsPrograms) sentences.push("The session's terminals, and every program in it, will end.");
  else if (session.status === "ready") sentences.push("Terminals keep running.");
  const paths = Array.isArray(path) && path.length > 1 ? "these paths" : "this path";
  const question = {
    title: `Restore ${path === undefined ? scopeText(restore) : paths} of ${session.name}?`,
    text: sentences.join(" "),
    ...(path !== undefined && { detail: scopeText(restore) }),
    action: "Restore",
    isDangerous: endsPrograms || force,
  };
  if (await questionsAbout(app, session).ask(question)) await app.snapshotTasks.restore(session, restore);
}

export async function askToRevert(app: SignedInContext, session: Session, revert: Revert): Promise<void> {
  const { path, oldPath, force = false } = revert;
  const effect = oldPath ? "under its old name" : "or removes it if it was added since";
  const question = {
    title: `Restore this file of ${session.name}?`,
    text: `This puts it back as it was when the project arrived, ${effect}. ${undoSentence(force)}`,
    detail: scopeText({ path }),
    action: "Restore",
    isDangerous: force,
  };
  if (await questionsAbout(app, session).ask(question)) await app.snapshotTasks.revert(session, revert);
}

function undoSentence(force: boolean): string {
  if (force) return "If no snapshot can be taken first, it cannot be undone.";
  return "A snapshot is taken first, so you can undo it.";
}

async function askToDelete(app: SignedInContext, session: Session, snapshot: Snapshot): Promise<void> {
  const text = "The session's files stay as they are. This cannot be undone.";
  const question = { title: `Delete the snapshot ${snapshot.name}?`, text, action: "Delete", isDangerous: true };
  if (!(await questionsAbout(app, session).ask(question))) return;
  if (app.router.route.value.snapshot) app.router.change({ snapshot: undefined });
  await app.snapshotTasks.delete(session, snapshot);
}

/** Tells a user who has left the session's snapshots or changes how a task there has ended. */
export function announceElsewhere({ router, toasts }: PageContext, session: Session, outcome: Outcome): void {
  const { changes, snapshots } = router.route.value;
  if ((changes ?? snapshots) === session.id) return;
  const text = [`${session.name}: ${outcome.text}`, ...outcome.warnings].join(" ");
  if (outcome.kind === "failed") toasts.failUntilDismissed(text);
  else toasts.info(text);
}
