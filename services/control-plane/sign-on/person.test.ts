import { expect, test } from "vitest";
import { personOf, requireAdmitted } from "./person.js";

const SETTINGS = {
  NETCLODE_OIDC_DOMAINS: ["example.com", "guest@other.test"],
  NETCLODE_OIDC_GROUPS: [],
  NETCLODE_OIDC_ADMINS: [],
  NETCLODE_OIDC_ADMIN_GROUPS: [],
  NETCLODE_OIDC_USERS: new Map(),
};
const admit = (claims) => () =>
  requireAdmitted(
    personOf({ iss: "https://accounts.google.com", sub: "1", email_verified: true, ...claims }, "groups"),
    undefined,
    SETTINGS,
  );

test("a private Google account is let in by its whole address, but not by its domain", () => {
  expect(admit({ email: "ada@example.com" })).toThrow(/may not use/);
  expect(admit({ email: "ada@example.com", hd: "example.com" })).not.toThrow();
  expect(admit({ email: "guest@other.test" })).not.toThrow();
});

test("claims of the wrong type let nobody in", () => {
  for (const claims of [
    { email: "example.com" },
    { email: ["ada@example.com"] },
    { email: "a@example.com", email_verified: [true] },
  ])
    expect(admit({ ...claims, hd: "example.com" }), JSON.stringify(claims)).toThrow(/may not use/);
});
