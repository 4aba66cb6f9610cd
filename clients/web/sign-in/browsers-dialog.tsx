// The browsers that are signed in as this user, each of which can be signed out from here.
import type { VNode } from "preact";
import type { Token } from "#clients/sdk/index.js";
import { type SignedInContext, useApp } from "../context.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { Loading, Problem } from "../ui/notices.js";
import { shortTime } from "../ui/time.js";
import { useReloaded } from "../ui/use-loaded.js";

const SIGN_OUT_WARNING =
  "Any browser that was signed in from it is signed out too, and its links and tokens stop working.";

export async function askToSignOut({ questions, account }: SignedInContext): Promise<void> {
  const question = { title: "Sign this browser out?", text: SIGN_OUT_WARNING, action: "Sign out" };
  if (await questions.ask(question)) await account.signOut();
}

export function BrowsersDialog({ onClose }: { onClose(): void }): VNode {
  const app = useApp();
  const { client, account, questions, toasts, user } = app;
  const {
    value: browsers,
    problem,
    reload,
  } = useReloaded(
    // An admin's list holds every token, so it is narrowed to this user's browsers.
    async (signal) =>
      (await client.tokens.list({ signal })).filter(
        (token) => token.user === user && ["browser", "sign-on"].includes(token.kind),
      ),
    [],
  );
  const ownId = account.current.value?.tokenId;
  const signOut = async ({ id, createdAt }: Token): Promise<void> => {
    if (id === ownId) return askToSignOut(app);
    const endsThisOne = cameFrom(browsers ?? [], ownId, id);
    const isAgreed = await questions.ask({
      title: `Sign out the browser of ${shortTime(createdAt)}?`,
      text: endsThisOne ? `${SIGN_OUT_WARNING} That includes this browser.` : SIGN_OUT_WARNING,
      detail: id,
      action: "Sign out",
      isDangerous: true,
    });
    if (!isAgreed) return;
    await client.tokens.revoke(id).catch((error: unknown) => toasts.fail(error));
    reload();
  };
  const originOf = ({ kind, makerId }: Token): string => {
    if (kind === "sign-on") return "by single sign-on, in a browser or the CLI";
    if (!makerId) return "from the CLI or a token";
    return makerId === ownId ? "from this browser" : `from ${makerId}`;
  };
  return (
    <Dialog title="Signed-in browsers" onClose={onClose}>
      <Problem text={problem} />
      {!browsers && !problem && <Loading text="Loading…" />}
      <ul class="items">
        {browsers?.toReversed().map((browser) => (
          <li key={browser.id}>
            <div>
              <strong>{browser.id === ownId ? "This browser" : `Signed in ${shortTime(browser.createdAt)}`}</strong>
              <small>
                {browser.id} · {originOf(browser)}
              </small>
            </div>
            <button type="button" class="button" aria-label={`Sign out ${browser.id}`} onClick={() => signOut(browser)}>
              Sign out
            </button>
          </li>
        ))}
      </ul>
      <DoneAction onClose={onClose} />
    </Dialog>
  );
}

/** Whether the browser `id` was signed in from `ancestorId`, in any number of steps. */
function cameFrom(browsers: Token[], id: string | undefined, ancestorId: string): boolean {
  const found = browsers.find((browser) => browser.id === id);
  const makerId = found?.makerId ?? found?.parentId;
  if (!makerId) return false;
  return makerId === ancestorId || cameFrom(browsers, makerId, ancestorId);
}
