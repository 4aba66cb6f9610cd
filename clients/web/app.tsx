// Chooses the screen, and makes the SDK client for a user who is signed in.
import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { connect } from "#clients/sdk/index.js";
import { useSignedOutTitle } from "./activity/use-title.js";
import { ChangesPage } from "./changes/changes-page.js";
import { AppContext, type PageContext, type SignedInContext } from "./context.js";
import { NetworkDialog } from "./network/network-dialog.js";
import { BrowserPush, unsubscribeBrowser } from "./notifications/browser-push.js";
import { followPush } from "./notifications/follow-push.js";
import { PortsDialog } from "./ports/ports-dialog.js";
import type { Route } from "./router.js";
import { CreateDialog } from "./session-list/create-dialog.js";
import { ListPage } from "./session-list/list-page.js";
import { SessionPage } from "./session-page/session-page.js";
import { UnsentInput } from "./session-page/terminal/unsent-input.js";
import { LiveSessions } from "./shared/live-sessions.js";
import { SessionScreen } from "./shared/session-screen.js";
import type { SignIn } from "./sign-in/account.js";
import { SignInPage } from "./sign-in/sign-in-page.js";
import { announceElsewhere } from "./snapshots/snapshot-actions.js";
import { SnapshotTasks } from "./snapshots/snapshot-tasks.js";
import { SnapshotsPage } from "./snapshots/snapshots-page.js";
import { ShareDialog } from "./team/share-dialog.js";
import { TransferList } from "./transfers/transfer-list.js";
import { Transfers } from "./transfers/transfers.js";
import { Loading } from "./ui/notices.js";
import { QuestionDialog } from "./ui/questions.js";
import { ToastArea } from "./ui/toasts.js";
import { VariablesDialog } from "./variables/variables-dialog.js";
import { LinkApp } from "./watch/link-app.js";

export function App({ page }: { page: PageContext }): VNode {
  return (
    <>
      {currentScreen(page)}
      <QuestionDialog questions={page.questions} />
      <ToastArea toasts={page.toasts} />
    </>
  );
}

function currentScreen(page: PageContext): VNode {
  const { account } = page;
  const watchToken = page.router.watchToken.value;
  if (watchToken !== undefined) return <LinkApp key={watchToken} page={page} token={watchToken} />;
  const signIn = account.current.value;
  if (!signIn) return <SignedOutApp page={page} />;
  if (account.isBusy.value)
    return (
      <main class="list">
        <Loading text="Signing in…" />
      </main>
    );
  return <SignedInApp key={signIn.token} page={page} signIn={signIn} />;
}

/** However the sign-in ended, the browser stops showing anything about that user's sessions. */
function SignedOutApp({ page }: { page: PageContext }): VNode {
  useSignedOutTitle();
  useEffect(() => {
    // The server's copy of the subscription ends with the token, so nothing arrives even if this fails.
    unsubscribeBrowser().catch(() => {});
  }, []);
  return <SignInPage page={page} />;
}

function SignedInApp({ page, signIn }: { page: PageContext; signIn: SignIn }): VNode {
  const { token, user } = signIn;
  const ended = useMemo(() => new AbortController(), []);
  const app = useMemo((): SignedInContext => {
    const client = connect({ url: page.account.url, token });
    const sessions = new LiveSessions(client, () => page.account.expire(token));
    const push = new BrowserPush(client, signIn);
    const snapshotTasks = new SnapshotTasks(client, (session, outcome) => announceElsewhere(page, session, outcome));
    return {
      ...page,
      questions: page.questions.until(ended.signal),
      client,
      user,
      sessions,
      push,
      snapshotTasks,
      unsentInput: new UnsentInput(),
      transfers: new Transfers(sessions, page.toasts),
      forking: signal(undefined),
      editingVariables: signal(undefined),
      editingNetwork: signal(undefined),
      showingPorts: signal(undefined),
      sharing: signal(undefined),
    };
  }, [page, token, user]);
  useEffect(() => {
    const stopFollowing = app.sessions.follow(app.isVisible);
    const stopPush = followPush(app);
    const stopGuarding = app.unsentInput.guardPage();
    return () => {
      ended.abort();
      stopGuarding();
      stopFollowing();
      stopPush();
      app.transfers.dispose();
      app.client.close();
    };
  }, [app]);
  const fork = app.forking.value;
  const closeFork = (): void => {
    app.forking.value = undefined;
  };
  return (
    <AppContext.Provider value={app}>
      {screenFor(page.router.route.value)}
      {!app.transfers.isInExplorer.value && <TransferList />}
      {fork && <CreateDialog fork={fork} onClose={closeFork} />}
      <VariablesDialog />
      <NetworkDialog />
      <PortsDialog />
      <ShareDialog />
    </AppContext.Provider>
  );
}

function screenFor({ session, snapshots, changes }: Route): VNode {
  if (changes) return <SessionScreen key={`changes ${changes}`} sessionId={changes} screen={ChangesPage} />;
  if (snapshots) return <SessionScreen key={snapshots} sessionId={snapshots} screen={SnapshotsPage} />;
  return session ? <SessionPage key={session} reference={session} /> : <ListPage />;
}
