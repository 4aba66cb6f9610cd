// Opening, pausing, resuming and deleting, for the list and for a session's own page. The watch shows their progress.

import type { Session } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";
import { unpulledWarning } from "#clients/sdk/unpulled-warning.js";
import { hasReason } from "#lib/base/errors.js";
import { finishesWithin } from "#lib/base/waiting.js";
import { routeToActivity } from "../activity/attention.js";
import type { SignedInContext } from "../context.js";
import type { MenuItem } from "../ui/menu.js";
import type { Questions } from "../ui/questions.js";

/** A wait that is longer than this needs a word, or the tap seems to have done nothing. */
const NOTICEABLE_MS = 700;

/** Shows the session at its most urgent activity, and resumes it if it is paused. */
export function openSession(app: SignedInContext, session: Session): void {
  app.router.jump(routeToActivity(session));
  if (session.status === "paused" && session.role !== "watcher") void resume(app, session);
}

export function resume(app: SignedInContext, { id }: Session): Promise<void> {
  return showFailure(app, app.client.sessions.resume(id));
}

/**
 * Asks questions about this session, and names its owner if that is someone else. An admin sees everyone's sessions,
 * and two users may give theirs the same name.
 */
export function questionsAbout(
  { questions, user }: SignedInContext,
  { name, owner }: Session,
  warning = "",
): Questions {
  const ownership = owner === user ? "" : `The session ${name} belongs to ${owner}.`;
  return questions.withWarning(`${ownership} ${warning}`.trim() || undefined);
}

export function sessionActions(app: SignedInContext, session: Session): MenuItem[] {
  const { status } = session;
  const items: MenuItem[] = [];
  if (status === "paused" || status === "error") items.push({ label: "Resume", run: () => resume(app, session) });
  if (status !== "paused" && status !== "pausing") items.push({ label: "Pause", run: () => pause(app, session) });
  if (mayManage(session)) items.push({ label: "Delete", isDangerous: true, run: () => remove(app, session) });
  return items;
}

async function pause(app: SignedInContext, session: Session): Promise<void> {
  const { id, name } = session;
  const question = { title: `Pause ${name}?`, text: "Its programs end, and its files are kept.", action: "Pause" };
  if (await questionsAbout(app, session).ask(question)) await showFailure(app, app.client.sessions.pause(id));
}

async function remove(app: SignedInContext, session: Session): Promise<void> {
  const { name } = session;
  const checking = unpulledWarning(app.client, session);
  if (!(await finishesWithin(checking, NOTICEABLE_MS))) {
    app.toasts.info(`Checking whether ${name} has work that was never pulled…`);
    await checking;
    app.toasts.dismiss();
  }
  const unpulled = await checking;
  const text = "Its programs end and its files are deleted. This cannot be undone.";
  const question = { title: `Delete ${name}?`, text, action: "Delete", isDangerous: true };
  if (!(await questionsAbout(app, session, unpulled).ask(question))) return;
  if (app.router.route.value.session) app.router.go({});
  await showFailure(
    app,
    app.sessions.whileDeleting(session, () => app.client.sessions.delete(session)),
  );
}

async function showFailure({ toasts }: SignedInContext, work: Promise<unknown>): Promise<void> {
  try {
    await work;
  } catch (error) {
    if (!hasReason(error, "canceled")) toasts.fail(error);
  }
}
