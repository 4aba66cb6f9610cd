// The items of a session's menu, in the list and on its own page.
import type { Session } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";
import type { SignedInContext } from "../context.js";
import type { MenuItem } from "../ui/menu.js";
import { sessionActions } from "./session-actions.js";

/** `suffix` follows each verb, for a menu that also has actions on something else. */
export function sessionMenu(app: SignedInContext, session: Session, suffix = ""): MenuItem[] {
  if (app.sessions.isDeleting(session) || session.role === "watcher") return [];
  const fork = (): void => {
    app.forking.value = { session };
  };
  const showVariables = (): void => {
    app.editingVariables.value = session;
  };
  const showNetwork = (): void => {
    app.editingNetwork.value = session;
  };
  const showPorts = (): void => {
    app.showingPorts.value = session;
  };
  const share = (): void => {
    app.sharing.value = session;
  };
  const ifManaging = (...items: MenuItem[]): MenuItem[] => (mayManage(session) ? items : []);
  const actions = [
    ...ifManaging({ label: "Share", run: share }, { label: "Fork", run: fork }),
    ...sessionActions(app, session),
  ];
  return [
    { label: "Changes", run: () => app.router.change({ changes: session.id }) },
    { label: "Snapshots", run: () => app.router.change({ snapshots: session.id }) },
    { label: "Ports", run: showPorts },
    ...ifManaging({ label: "Variables", run: showVariables }),
    { label: "Network", run: showNetwork },
    ...actions.map((item) => ({ ...item, label: item.label + suffix })),
  ];
}
