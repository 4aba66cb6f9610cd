import { afterEach, expect, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { RecordFile } from "../backends/local/record-file.js";
import { principalOf } from "./principal.js";
import { TOKEN_RECORDS } from "./token-record.js";
import { type IssuedToken, Tokens } from "./tokens.js";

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
    root: await tokens.create(admin, "ada", false, 0),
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
  const mighty = await tokens.create(admin, "ada", true, 0);
  for (const { record } of [root, mighty, await signIn(mighty)]) {
    await expect(tokens.revoke(principalOf(root.record), record.id)).rejects.toMatchObject({ reason: "forbidden" });
  }
  expect(tokens.list(principalOf(root.record))).toEqual([]);
});
