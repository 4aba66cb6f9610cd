// What the holder of a token is told once it no longer works.
import { NetclodeError } from "#lib/base/errors.js";
import type { TokenRecord } from "./token-record.js";

/** The advice depends on where the token came from, if that is known. */
export function tokenEnded(
  how: "was revoked" | "has expired" | "is wrong or was revoked",
  token?: TokenRecord,
): NetclodeError {
  return new NetclodeError(
    "unauthenticated",
    `The ${token?.madeFor === "link" ? "link" : "token"} ${how}. ${adviceFor(token)}`,
  );
}

function adviceFor(token: TokenRecord | undefined): string {
  if (token?.madeFor === "link") return "Ask for a new one.";
  if (token?.madeFor === "program") return "Make a new one with `netclode tokens create`.";
  if (token?.madeFor === "sign-on") return "Run `netclode login` to sign in again.";
  return "Run `netclode login`, with single sign-on or with a new token from an admin.";
}
