// Who this browser is signed in as. It only ever keeps a token of its own, which signing out revokes.
import { signal } from "@preact/signals";
import { hasReason, NetclodeError } from "../../../proto/errors.js";
import { signInCodeOf } from "../../../proto/sign-in-link.js";
import { type Client, connect } from "../../sdk/index.js";
import { onRemembered, recall, remember } from "../storage.js";
import { problemOf } from "../ui/problem.js";

const TIMEOUT_MS = 20_000;

export interface SignIn {
  token: string;
  tokenId: string;
  user: string;
}

export class Account {
  /** The control plane, which is wherever the page came from. */
  readonly url = new URL(".", location.href).href;
  readonly current = signal(stored());
  readonly isBusy = signal(false);
  /** Why the last sign-in failed or ended. */
  readonly problem = signal<string | undefined>(undefined);

  constructor() {
    onRemembered("sign-in", () => {
      this.current.value = stored();
    });
  }

  /** Takes a sign-in link or a token, as people paste them. */
  signInWith(pasted: string): Promise<void> {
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

  redeem(code: string): Promise<void> {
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

  private async attempt(getCode: () => Promise<string>): Promise<void> {
    this.isBusy.value = true;
    this.problem.value = undefined;
    try {
      const code = await getCode();
      if (!/^\w+$/.test(code)) throw new NetclodeError("invalid", "That sign-in link is damaged. Copy all of it.");
      const { secret, id, user } = await this.as(code, ({ tokens }, signal) => tokens.redeemSignInCode({ signal }));
      const replaced = this.current.value;
      this.keep({ token: secret, tokenId: id, user });
      // A user may have only so many browser tokens, and forgotten ones would push out their phone's.
      if (replaced) this.revoke(replaced).catch(() => {});
    } catch (error) {
      this.problem.value = problemOf(error);
    } finally {
      this.isBusy.value = false;
    }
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
