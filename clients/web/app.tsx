// Chooses the view, and gives a signed-in one its client.
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { connect } from "../sdk/index.js";
import { AppContext, type Page, type SignedIn } from "./context.js";
import { ListPage } from "./session-list/list-page.js";
import { SessionPage } from "./session-page/session-page.js";
import { LiveSessions } from "./shared/live-sessions.js";
import type { SignIn } from "./sign-in/account.js";
import { SignInPage } from "./sign-in/sign-in-page.js";
import { Loading } from "./ui/notices.js";
import { QuestionDialog } from "./ui/questions.js";
import { ToastArea } from "./ui/toasts.js";

export function App({ page }: { page: Page }): VNode {
  const { account } = page;
  const signIn = account.current.value;
  const signedIn = (as: SignIn): VNode =>
    account.isBusy.value ? <Loading text="Signing in…" /> : <SignedInApp key={as.token} page={page} signIn={as} />;
  return (
    <>
      {signIn ? signedIn(signIn) : <SignInPage account={account} />}
      <QuestionDialog questions={page.questions} />
      <ToastArea toasts={page.toasts} />
    </>
  );
}

function SignedInApp({ page, signIn: { token, user } }: { page: Page; signIn: SignIn }): VNode {
  const app = useMemo((): SignedIn => {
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
