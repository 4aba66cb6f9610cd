// What a user may be called.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";

export const USER_FORM = /^[a-z0-9][a-z0-9._@+-]{0,62}$/;

/** Returns the name as it is stored, or throws. */
export function checkUserName(typed: string): string {
  const user = typed.trim().toLowerCase();
  if (USER_FORM.test(user)) return user;
  throw new NetclodeError(
    "invalid",
    `"${printable(typed, 80)}" is not a user name. Use up to 63 letters, digits and any of . _ @ + -`,
  );
}
