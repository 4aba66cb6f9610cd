// Chooses the screen, and makes the SDK client for a user who is signed in.
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { connect } from "#clients/sdk/index.js";
import { AppContext, type PageContext, type SignedInContext } from "./context.js";
import { ListPage } from "./session-list/list-page.js";
import { SessionPage } from "./session-page/session-page.js";
import { LiveSessions } from "./shared/live-sessions.js";
import type { SignIn } from "./sign-in/account.js";
import { SignInPage } from "./sign-in/sign-in-page.js";
import { Loading } from "./ui/notices.js";
import { QuestionDialog } from "./ui/questions.js";
import { ToastArea } from "./ui/toasts.js";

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
  const signIn = account.current.value;
  if (!signIn) return <SignInPage account={account} />;
  if (account.isBusy.value) return <Loading text="Signing in…" />;
  return <SignedInApp key={signIn.token} page={page} signIn={signIn} />;
}

function SignedInApp({ page, signIn: { token, user } }: { page: PageContext; signIn: SignIn }): VNode {
  const app = useMemo((): SignedInContext => {
    const client = connect({ url: page.account.url, token });
    return { ...page, client, user, sessions: new LiveSessions(client, () => page.account.expire(token)) };
  }, [page, token, user]);
  useEffect(() => {
    const stopFollowing = app.sessions.follow(app.isVisible);
    return () => {
      stopFollowing();
      app.client.close();
    };
  }, [app]);
  const { session } = page.router.route.value;
  return (
    <AppContext.Provider value={app}>
      {session ? <SessionPage key={session} reference={session} /> : <ListPage />}
    </AppContext.Provider>
  );
}
