import { afterEach, expect, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { RecordFile } from "../backends/local/record-file.js";
import { principalOf } from "./principal.js";
import type { IssuedToken } from "./token-issuer.js";
import { TOKEN_RECORDS } from "./token-record.js";
import { Tokens } from "./tokens.js";

const DAY_MS = 86_400_000;

afterEach(() => {
  vi.useRealTimers();
});

/** Tokens on a store in memory, with one ordinary user's token as the root of a family. */
async function family() {
  const records = new RecordFile(TOKEN_RECORDS, [], async () => {});
  let first: string | undefined;
  const store = {
    open: async () => records,
    async keepFirstToken(candidate) {
      first ??= candidate;
      return first;
    },
    async dropFirstToken() {
      first = undefined;
    },
  };
  const tokens = await Tokens.open(store, createLogger("silent"));
  const admin = principalOf(await tokens.authenticate(first ?? "", "token"));
  return {
    tokens,
    records,
    admin,
    root: await tokens.create(admin, { user: "ada", admin: false, lifetimeMs: 0 }),
    signIn: async ({ record }: IssuedToken) => tokens.redeemSignInCode((await tokens.createSignInCode(record)).record),
    works: ({ secret, record }: IssuedToken) => tokens.authenticate(secret, record.kind).then(Boolean, () => false),
  };
}

test("a browser that signs out takes its unused link along", async () => {
  const { tokens, root, signIn, works } = await family();
  const browser = await signIn(root);
  const [link, rootsLink] = [await tokens.createSignInCode(browser.record), await tokens.createSignInCode(root.record)];
  await tokens.revoke(principalOf(browser.record), browser.record.id);
  expect([await works(link), await works(rootsLink)]).toEqual([false, true]);
});

test("a token ends with any ancestor, even if the revocation got no further than that", async () => {
  const { tokens, records, root, signIn, works } = await family();
  const first = await signIn(root);
  const third = await signIn(await signIn(first));
  await records.remove(first.record.id);
  expect(await works(third)).toBe(false);
  expect(tokens.list(principalOf(root.record))).toEqual([]);
});

test("each browser names the root as its parent, which is all that the first release reads and writes", async () => {
  const { tokens, records, admin, root, signIn, works } = await family();
  const first = await signIn(root);
  const second = await signIn(first);
  expect(second.record.parentId).toBe(root.record.id);
  await records.update(second.record.id, (record) => ({ ...record, madeBy: undefined }));
  expect(await works(second)).toBe(true);
  await tokens.revoke(admin, root.record.id);
  expect(await works(second)).toBe(false);
});

test("a browser cannot prolong its sign-in by making another", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const { root, signIn } = await family();
  const first = await signIn(root);
  vi.setSystemTime(Date.now() + 80 * DAY_MS);
  expect((await signIn(first)).record.expiresAt).toBe(first.record.expiresAt);
  expect((await signIn(root)).record.expiresAt).toBe(Date.now() + 90 * DAY_MS);
});

test("the 33rd browser signs out one other: the oldest that nothing depends on", async () => {
  const { tokens, root, signIn, works } = await family();
  const laptop = await signIn(root);
  const [phone, tablet] = [await signIn(laptop), await signIn(laptop)];
  for (let count = 3; count < 32; count++) await signIn(root);
  const newest = await signIn(phone);
  expect(await Promise.all([laptop, phone, tablet, newest].map(works))).toEqual([true, true, false, true]);
  expect(tokens.list(principalOf(root.record))).toHaveLength(32);
});

test("a chain of 32 browsers cannot grow, since none of them could go", async () => {
  const { root, signIn, works } = await family();
  let last = root;
  for (let count = 0; count < 32; count++) last = await signIn(last);
  await expect(signIn(last)).rejects.toMatchObject({ reason: "limit" });
  expect(await works(last)).toBe(true);
});

test("a user manages neither their other tokens nor a browser with more rights", async () => {
  const { tokens, admin, root, signIn } = await family();
  const mighty = await tokens.create(admin, { user: "ada", admin: true, lifetimeMs: 0 });
  for (const { record } of [root, mighty, await signIn(mighty)]) {
    await expect(tokens.revoke(principalOf(root.record), record.id)).rejects.toMatchObject({ reason: "forbidden" });
  }
  expect(tokens.list(principalOf(root.record))).toEqual([]);
});

const FOR_PROGRAM = { user: "ada", admin: false, lifetimeMs: 0 };

test("a release that knows no scopes, and so drops them, refuses a scoped token", async () => {
  const { tokens, records, root, works } = await family();
  const scoped = await tokens.create(principalOf(root.record), { ...FOR_PROGRAM, isReadOnly: true });
  expect(await works(scoped)).toBe(true);
  await records.update(scoped.record.id, (record) => ({ ...record, scope: undefined }));
  expect(await works(scoped)).toBe(false);
});

test("new browsers push out no token for a program, nor its maker, nor a browser of another scope", async () => {
  const { tokens, root, signIn, works } = await family();
  const laptop = await signIn(root);
  const program = await tokens.create(principalOf(laptop.record), FOR_PROGRAM);
  const scoped = await tokens.create(principalOf(root.record), { ...FOR_PROGRAM, isReadOnly: true });
  for (let count = 0; count < 40; count++) await signIn(root);
  const phone = await signIn(root);
  for (let count = 0; count < 40; count++) await signIn(scoped);
  expect(await Promise.all([laptop, program, scoped, phone].map(works))).toEqual([true, true, true, true]);
});

test("a user's tokens are limited in number, and their 65th sign-on ends the oldest that has made none", async () => {
  const { tokens, works } = await family();
  const signOns = [];
  for (let count = 0; count < 64; count++) signOns.push(await tokens.createForSignOn("ada", false, DAY_MS));
  const create = () => tokens.create(principalOf(signOns[0].record), FOR_PROGRAM);
  for (let count = 0; count < 500; count++) await create();
  await expect(create()).rejects.toMatchObject({ reason: "limit" });
  await tokens.createForSignOn("ada", false, DAY_MS);
  expect(await Promise.all(signOns.slice(0, 3).map(works))).toEqual([true, false, true]);
});
