// Pausing, resuming and deleting, for the list and for a session's own page. The watch shows their progress.
import { hasReason } from "../../../lib/base/errors.js";
import type { Session } from "../../sdk/index.js";
import type { SignedIn } from "../context.js";
import type { MenuItem } from "../ui/menu.js";
import type { Questions } from "../ui/questions.js";

export function resume(app: SignedIn, { id }: Session): Promise<void> {
  return reporting(app, app.client.sessions.resume(id));
}

/** Questions about this session. An admin sees everyone's, and two users may use one name, so they name its owner. */
export function questionsAbout({ questions, user }: SignedIn, { name, owner }: Session): Questions {
  return questions.withWarning(owner === user ? undefined : `The session ${name} belongs to ${owner}.`);
}

export function sessionActions(app: SignedIn, session: Session): (MenuItem | false)[] {
  const { status } = session;
  return [
    (status === "paused" || status === "error") && { label: "Resume", run: () => resume(app, session) },
    status !== "paused" && status !== "pausing" && { label: "Pause", run: () => pause(app, session) },
    { label: "Delete", isDangerous: true, run: () => remove(app, session) },
  ];
}

async function pause(app: SignedIn, session: Session): Promise<void> {
  const { id, name } = session;
  const question = { title: `Pause ${name}?`, text: "Its programs end, and its files are kept.", action: "Pause" };
  if (await questionsAbout(app, session).ask(question)) await reporting(app, app.client.sessions.pause(id));
}

async function remove(app: SignedIn, session: Session): Promise<void> {
  const { id, name } = session;
  const text = "Its programs end and its files are deleted. This cannot be undone.";
  const question = { title: `Delete ${name}?`, text, action: "Delete", isDangerous: true };
  if (!(await questionsAbout(app, session).ask(question))) return;
  if (app.router.route.value.session) app.router.go({});
  await reporting(app, app.client.sessions.delete(id));
}

async function reporting({ toasts }: SignedIn, work: Promise<unknown>): Promise<void> {
  await work.catch((error: unknown) => hasReason(error, "canceled") || toasts.fail(error));
}
