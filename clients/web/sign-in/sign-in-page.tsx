// What a browser that is not signed in sees.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PageContext } from "../context.js";
import { errorText } from "../ui/error-text.js";
import { Field } from "../ui/field.js";
import { Logo } from "../ui/logo.js";
import { Problem, Prose } from "../ui/notices.js";
import { useLoaded } from "../ui/use-loaded.js";
import { beginSignOn } from "./single-sign-on.js";

export function SignInPage({ page }: { page: PageContext }): VNode {
  const { account } = page;
  const { value: provider } = useLoaded(
    () => account.withToken("", ({ signOn }, signal) => signOn.describe({ signal })),
    [],
  );
  const signOn = (): void => {
    if (!provider) return;
    beginSignOn(page, provider).catch((error: unknown) => {
      account.problem.value = errorText(error);
    });
  };
  const [pasted, setPasted] = useState("");
  const problem = account.problem.value;
  const submit = (event: Event): void => {
    event.preventDefault();
    void account.signInWith(pasted);
  };
  return (
    <main class="sign-in">
      <form onSubmit={submit}>
        <Logo sizePx={64} />
        <h1>Sign in to netclode</h1>
        {provider && (
          <button type="button" class="button primary" disabled={account.isBusy.value} onClick={signOn}>
            Sign in with {provider.provider}
          </button>
        )}
        <p>
          <Prose text="Run `netclode web` on your computer, or `netclode web --qr` for a phone. Or paste here:" />
        </p>
        <Field label="Sign-in link or token" value={pasted} onChange={setPasted} isSecret isRequired />
        <Problem text={problem} />
        <button type="submit" class={provider ? "button" : "button primary"} disabled={account.isBusy.value}>
          {account.isBusy.value ? "Signing in…" : "Sign in"}
        </button>
      </form>
    </main>
  );
}
