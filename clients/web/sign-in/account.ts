// Who this browser is signed in as. It only ever keeps a token of its own, which signing out revokes.
import { signal } from "@preact/signals";
import { hasReason, NetclodeError } from "../../../lib/base/errors.js";
import { signInCodeOf } from "../../../lib/urls/sign-in-link.js";
import { type Client, connect } from "../../sdk/index.js";
import { onRemembered, recall, remember } from "../storage.js";
import { problemOf } from "../ui/error-text.js";
import type { Questions } from "../ui/questions.js";

const TIMEOUT_MS = 20_000;

export interface SignIn {
  token: string;
  tokenId: string;
  user: string;
}

type Outcome = "signed-in" | "declined" | "failed";

export class Account {
  /** The control plane, which is wherever the page came from. */
  readonly url = new URL(".", location.href).href;
  readonly current = signal(stored());
  readonly isBusy = signal(false);
  /** Why the last sign-in failed or ended. */
  readonly problem = signal<string | undefined>(undefined);

  private attempts = 0;

  constructor(private readonly questions: Questions) {
    onRemembered("sign-in", () => {
      this.current.value = stored();
    });
  }

  /** Takes a sign-in link or a token, as people paste them. */
  signInWith(pasted: string): Promise<Outcome> {
    const text = pasted.replace(/^\s*bearer\s|[\s"']/gi, "");
    return this.attempt(async () => {
      const code = signInCodeOf(text);
      if (code !== undefined) return code;
      if (!/^\w+$/.test(text)) throw new NetclodeError("invalid", "That is neither a sign-in link nor a token.");
      try {
        return (await this.as(text, ({ tokens }, signal) => tokens.createSignInCode({ signal }))).code;
      } catch (error) {
        if (!hasReason(error, "unauthenticated")) throw error;
        throw new NetclodeError("unauthenticated", "That token is wrong, has expired or was revoked.");
      }
    });
  }

  redeem(code: string): Promise<Outcome> {
    return this.attempt(async () => code);
  }

  /** The browser forgets its token even if the server cannot be told, which is then an error. */
  async signOut(): Promise<void> {
    const signIn = this.current.value;
    if (!signIn) return;
    this.keep(undefined);
    await this.revoke(signIn).catch((error: unknown) => {
      if (hasReason(error, "unauthenticated")) return;
      this.problem.value = `Signed out here, but the server could not be told. Run \`netclode tokens revoke ${signIn.tokenId}\`.`;
    });
  }

  /** The server has refused `token`. */
  expire(token: string): void {
    if (this.current.value?.token !== token) return;
    const other = stored();
    if (other && other.token !== token) this.current.value = other;
    else this.keep(undefined, "This browser's sign-in has expired or was revoked.");
  }

  private async attempt(getCode: () => Promise<string>): Promise<Outcome> {
    this.attempts++;
    this.isBusy.value = true;
    this.problem.value = undefined;
    try {
      const code = await getCode();
      if (!/^\w+$/.test(code)) throw new NetclodeError("invalid", "That sign-in link is damaged. Copy all of it.");
      if (!(await this.mayUse(code))) return "declined";
      const { secret, id, user, makerId } = await this.as(code, ({ tokens }, signal) =>
        tokens.redeemSignInCode({ signal }),
      );
      const replaced = this.current.value;
      this.keep({ token: secret, tokenId: id, user });
      if (replaced && replaced.tokenId !== makerId) this.retire(replaced).catch(() => {});
      return "signed-in";
    } catch (error) {
      this.problem.value = problemOf(error);
      return "failed";
    } finally {
      this.attempts--;
      this.isBusy.value = this.attempts > 0;
    }
  }

  /** Anyone can send a link of their own, and would then see what is typed here. So a change of user is asked. */
  private async mayUse(code: string): Promise<boolean> {
    const own = this.current.value?.user;
    if (own === undefined) return true;
    const { user } = await this.as(code, ({ tokens }, signal) => tokens.describeSignInCode({ signal }));
    if (user === own) return true;
    this.questions.dismiss();
    return this.questions.ask({
      title: `Sign in as ${user}?`,
      text: `This browser is signed in as ${own}, but the link is ${user}'s. If you switch, ${user} can see whatever you do here.`,
      action: "Switch user",
    });
  }

  /**
   * Revokes a token that this browser has replaced, since forgotten ones would push out the user's phone.
   * One that has signed other browsers in is left, or they would be signed out with it.
   */
  private async retire(replaced: SignIn): Promise<void> {
    const browsers = await this.as(replaced.token, ({ tokens }, signal) => tokens.list({ signal }));
    if (!browsers.some(({ makerId }) => makerId === replaced.tokenId)) await this.revoke(replaced);
  }

  private keep(signIn: SignIn | undefined, problem?: string): void {
    remember("sign-in", signIn);
    this.problem.value = problem;
    this.current.value = signIn;
  }

  private revoke({ token, tokenId }: SignIn): Promise<void> {
    return this.as(token, ({ tokens }, signal) => tokens.revoke(tokenId, { signal }));
  }

  private as<Result>(token: string, call: (client: Client, signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const client = connect({ url: this.url, token });
    return call(client, AbortSignal.timeout(TIMEOUT_MS)).finally(() => client.close());
  }
}

function stored(): SignIn | undefined {
  const { token, tokenId, user } = Object(recall("sign-in")) as Record<string, unknown>;
  const isWhole = typeof token === "string" && typeof tokenId === "string" && typeof user === "string";
  return isWhole ? { token, tokenId, user } : undefined;
}
