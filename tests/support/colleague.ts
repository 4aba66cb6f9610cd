// A user of their own for a test, whose token an admin has made.
import { randomId } from "#lib/host/random-id.js";
import type { User } from "./user.js";

/** The admin's environment must have NETCLODE_URL. With `url`, the user connects there instead. */
export async function newColleague(admin: User, firstName: string, url = admin.env.NETCLODE_URL) {
  const name = `${firstName}-${randomId().slice(0, 5)}@example.com`;
  const { id: tokenId, secret } = await admin.withClient(({ tokens }) => tokens.create(name));
  return { name, tokenId, secret, user: admin.with({ NETCLODE_TOKEN: secret, NETCLODE_URL: url }) };
}

export const tokenOfLink = (url: string) => url.split("#watch=")[1];
