// Who this browser is signed in as. It only ever keeps a token of its own, which signing out revokes.
import { signal } from "@preact/signals";
import { type Client, connect, type NewToken } from "#clients/sdk/index.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { secretOf } from "#lib/urls/sign-in-link.js";
import { onStoredChange, readStored, writeStored } from "../storage.js";
import { errorText } from "../ui/error-text.js";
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
  readonly current = signal(storedSignIn());
  readonly isBusy = signal(false);
  /** Why the last sign-in failed or ended. */
  readonly problem = signal<string | undefined>(undefined);

  private attemptsUnderWay = 0;

  constructor(private readonly questions: Questions) {
    onStoredChange("sign-in", () => {
      this.current.value = storedSignIn();
    });
  }

  /** Takes a sign-in link or a token, as people paste them. */
  signInWith(pasted: string): Promise<Outcome> {
    const text = pasted.replace(/^\s*bearer\s|[\s"']/gi, "");
    return this.redeemFrom(async () => {
      const code = secretOf(text, "code");
      if (code !== undefined) return code;
      if (!/^\w+$/.test(text)) throw new NetclodeError("invalid", "That is neither a sign-in link nor a token.");
      try {
        const created = await this.withToken(text, ({ tokens }, signal) => tokens.createSignInCode({ signal }));
        return created.code;
      } catch (error) {
        if (!hasReason(error, "unauthenticated")) throw error;
        throw new NetclodeError("unauthenticated", "That token is wrong, has expired or was revoked.");
      }
    });
  }

  redeem(code: string): Promise<Outcome> {
    return this.redeemFrom(async () => code);
  }

  /** The browser forgets its token even if the server cannot be told to revoke it. `problem` then says so. */
  async signOut(): Promise<void> {
    const signIn = this.current.value;
    if (!signIn) return;
    this.setSignIn(undefined);
    await this.revoke(signIn).catch((error: unknown) => {
      if (hasReason(error, "unauthenticated")) return;
      this.problem.value = `Signed out here, but the server could not be told. In another browser, sign ${signIn.tokenId} out under "Signed-in browsers".`;
    });
  }

  /** Call it when the server has refused `token`. If another tab has stored a newer sign-in, that is used instead. */
  expire(token: string): void {
    if (this.current.value?.token !== token) return;
    const other = storedSignIn();
    if (other && other.token !== token) this.current.value = other;
    else this.setSignIn(undefined, "This browser's sign-in has expired or was revoked.");
  }

  /** `getToken` resolves to undefined if the user declines. */
  async attempt(getToken: () => Promise<NewToken | undefined>): Promise<Outcome> {
    this.attemptsUnderWay++;
    this.isBusy.value = true;
    this.problem.value = undefined;
    try {
      const token = await getToken();
      if (!token) return "declined";
      const { secret, id, user, parentId, makerId } = token;
      const replaced = this.current.value;
      this.setSignIn({ token: secret, tokenId: id, user });
      if (replaced && replaced.tokenId !== (makerId ?? parentId)) this.revokeReplaced(replaced).catch(() => {});
      return "signed-in";
    } catch (error) {
      this.problem.value = errorText(error);
      return "failed";
    } finally {
      this.attemptsUnderWay--;
      this.isBusy.value = this.attemptsUnderWay > 0;
    }
  }

  withToken<Result>(token: string, call: (client: Client, signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const client = connect({ url: this.url, token });
    return call(client, AbortSignal.timeout(TIMEOUT_MS)).finally(() => client.close());
  }

  private redeemFrom(getCode: () => Promise<string>): Promise<Outcome> {
    return this.attempt(async () => {
      const code = await getCode();
      if (!/^\w+$/.test(code)) throw new NetclodeError("invalid", "That sign-in link is damaged. Copy all of it.");
      if (!(await this.mayUse(code))) return undefined;
      return this.withToken(code, ({ tokens }, signal) => tokens.redeemSignInCode({ signal }));
    });
  }

  /**
   * Asks before switching to another user. Anyone can send a sign-in link of their own, and would then see what is
   * typed here.
   */
  private async mayUse(code: string): Promise<boolean> {
    const own = this.current.value?.user;
    if (own === undefined) return true;
    const { user } = await this.withToken(code, ({ tokens }, signal) => tokens.describeSignInCode({ signal }));
    if (user === own) return true;
    this.questions.dismiss();
    return this.questions.ask({
      title: `Sign in as ${user}?`,
      text: `This browser is signed in as ${own}, but the link is ${user}'s. If you switch, ${user} can see whatever you do here.`,
      action: "Switch user",
    });
  }

  /**
   * Revokes a token that this browser has replaced. A user can have only so many browser tokens, so unused ones would
   * push out one that is in use, such as a phone's. A token that has made others is kept, or they would end with it.
   */
  private async revokeReplaced(replaced: SignIn): Promise<void> {
    const all = await this.withToken(replaced.token, ({ tokens }, signal) => tokens.list({ signal }));
    if (!all.some(({ makerId, parentId }) => (makerId ?? parentId) === replaced.tokenId)) await this.revoke(replaced);
  }

  private setSignIn(signIn: SignIn | undefined, problem?: string): void {
    if (signIn?.user !== this.current.value?.user) {
      writeStored("drafts", undefined);
      writeStored("dismissed", undefined);
    }
    writeStored("sign-in", signIn);
    this.problem.value = problem;
    this.current.value = signIn;
  }

  private revoke({ token, tokenId }: SignIn): Promise<void> {
    return this.withToken(token, ({ tokens }, signal) => tokens.revoke(tokenId, { signal }));
  }
}

function storedSignIn(): SignIn | undefined {
  const { token, tokenId, user } = Object(readStored("sign-in")) as Record<string, unknown>;
  const isWhole = typeof token === "string" && typeof tokenId === "string" && typeof user === "string";
  return isWhole ? { token, tokenId, user } : undefined;
}
