// The list of sessions.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { formatBytes } from "#lib/base/units.js";
import { useApp } from "../context.js";
import { hrefOf } from "../router.js";
import { resume, sessionActions } from "../shared/session-actions.js";
import { OfflineBanner, Status } from "../shared/session-status.js";
import { askToSignOut, BrowsersDialog } from "../sign-in/browsers-dialog.js";
import { OtherDeviceDialog } from "../sign-in/other-device-dialog.js";
import { Icon } from "../ui/icons.js";
import { Menu } from "../ui/menu.js";
import { Loading, Placeholder } from "../ui/notices.js";
import { shortTime } from "../ui/time.js";
import { CreateDialog } from "./create-dialog.js";

export function ListPage(): VNode {
  const app = useApp();
  const { sessions, user } = app;
  const [dialog, setDialog] = useState<"create" | "device" | "browsers" | undefined>(undefined);
  useEffect(() => {
    document.title = "netclode";
  }, []);
  const all = sessions.all.value;
  const accountItems = [
    { label: "Sign in another device", run: () => setDialog("device") },
    { label: "Signed-in browsers", run: () => setDialog("browsers") },
    { label: "Sign out", run: () => askToSignOut(app) },
  ];
  return (
    <div class="page">
      <header class="bar list-bar">
        <img src="icon.svg" alt="" width="28" height="28" />
        <h1>Sessions</h1>
        <button type="button" class="button primary" aria-label="New session" onClick={() => setDialog("create")}>
          <Icon name="plus" /> New
        </button>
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
        <ul aria-label="Sessions">
          {all?.toReversed().map((session) => (
            <SessionRow key={session.id} session={session} />
          ))}
        </ul>
      </main>
      {dialog === "create" && <CreateDialog onClose={() => setDialog(undefined)} />}
      {dialog === "browsers" && <BrowsersDialog onClose={() => setDialog(undefined)} />}
      {dialog === "device" && <OtherDeviceDialog onClose={() => setDialog(undefined)} />}
    </div>
  );
}

function SessionRow({ session }: { session: Session }): VNode {
  const app = useApp();
  const { id, name, owner, statusReason, createdAt, cpus, memoryBytes } = session;
  const open = (event: MouseEvent): void => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    app.router.go({ session: id });
    if (session.status === "paused") void resume(app, session);
  };
  const created = shortTime(createdAt);
  const facts = [owner !== app.user && owner, created, cpus && `${cpus} CPU`, memoryBytes && formatBytes(memoryBytes)];
  return (
    <li class="session-row">
      <a href={hrefOf({ session: id })} onClick={open}>
        <strong>{name}</strong>
        <Status session={session} />
        <small>{facts.filter(Boolean).join(" · ")}</small>
        {statusReason && <small class="reason">{statusReason}</small>}
      </a>
      <Menu label={`Actions for ${name}`} items={sessionActions(app, session)}>
        <p class="menu-note">{name}</p>
      </Menu>
    </li>
  );
}
