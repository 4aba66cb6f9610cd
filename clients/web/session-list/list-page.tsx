// The list of sessions.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useTitle } from "../activity/use-title.js";
import { useApp } from "../context.js";
import { SecretsDialog } from "../network/secrets-dialog.js";
import { NotificationsDialog } from "../notifications/notifications-dialog.js";
import { OfflineBanner } from "../shared/session-status.js";
import { askToSignOut, BrowsersDialog } from "../sign-in/browsers-dialog.js";
import { OtherDeviceDialog } from "../sign-in/other-device-dialog.js";
import { AuditDialog } from "../team/audit-dialog.js";
import { TokensDialog } from "../team/tokens-dialog.js";
import { Icon } from "../ui/icons.js";
import { Logo } from "../ui/logo.js";
import { Menu } from "../ui/menu.js";
import { Loading, Placeholder } from "../ui/notices.js";
import { useReloaded } from "../ui/use-loaded.js";
import { CreateDialog } from "./create-dialog.js";
import { SessionRows } from "./session-rows.js";

type DialogName = "create" | "device" | "browsers" | "notifications" | "secrets" | "tokens" | "audit";

export function ListPage(): VNode {
  const app = useApp();
  const { sessions, user } = app;
  const [dialog, setDialog] = useState<DialogName | undefined>(undefined);
  useTitle();
  const all = sessions.all.value;
  // Asked again once the list has come, in case the page was opened while offline.
  const { value: caller } = useReloaded((signal) => app.client.tokens.current({ signal }), [all === undefined]);
  const isAdmin = caller?.admin ?? false;
  const isScoped = Boolean(caller?.session || caller?.readOnly);
  const forUsers = [
    { label: "Notifications", run: () => setDialog("notifications") },
    { label: "Secrets", run: () => setDialog("secrets") },
  ];
  const accountItems = [
    ...(isScoped ? [] : forUsers),
    { label: "Tokens", run: () => setDialog("tokens") },
    ...(isAdmin ? [{ label: "Audit trail", run: () => setDialog("audit") }] : []),
    { label: "Sign in another device", run: () => setDialog("device") },
    { label: "Signed-in browsers", run: () => setDialog("browsers") },
    { label: "Sign out", run: () => askToSignOut(app) },
  ];
  return (
    <div class="page">
      <header class="bar list-bar">
        <Logo sizePx={28} />
        <h1>Sessions</h1>
        {!isScoped && (
          <button type="button" class="button primary" aria-label="New session" onClick={() => setDialog("create")}>
            <Icon name="plus" /> New
          </button>
        )}
        <Menu label="Account" items={accountItems}>
          <p class="menu-note">Signed in as {user}</p>
        </Menu>
      </header>
      <OfflineBanner />
      <main class="list">
        {!all && !sessions.problem.value && <Loading text="Loading sessions…" />}
        {!all && sessions.problem.value && (
          <Placeholder
            title="Cannot reach the server"
            text="Your sessions keep running, and show here once it answers."
          />
        )}
        {all?.length === 0 && (
          <Placeholder
            title="No sessions yet"
            text="A session is a sandbox whose terminal keeps running when you leave."
          >
            <button type="button" class="button primary" onClick={() => setDialog("create")}>
              Create a session
            </button>
          </Placeholder>
        )}
        <SessionRows sessions={all ?? []} />
      </main>
      {dialog === "create" && <CreateDialog onClose={() => setDialog(undefined)} />}
      {dialog === "browsers" && <BrowsersDialog onClose={() => setDialog(undefined)} />}
      {dialog === "notifications" && <NotificationsDialog onClose={() => setDialog(undefined)} />}
      {dialog === "secrets" && <SecretsDialog onClose={() => setDialog(undefined)} />}
      {dialog === "tokens" && <TokensDialog isAdmin={isAdmin} onClose={() => setDialog(undefined)} />}
      {dialog === "audit" && <AuditDialog onClose={() => setDialog(undefined)} />}
      {dialog === "device" && <OtherDeviceDialog onClose={() => setDialog(undefined)} />}
    </div>
  );
}
