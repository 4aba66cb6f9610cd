import { expect, test } from "vitest";
import { GatewayKey } from "./gateway-key.js";

const newKey = () => new GatewayKey(GatewayKey.generate(), "the key");
const scope = { id: "x", owner: "ada", name: "KEY", hosts: ["api.example"] };

test("a sealed value opens only with its key, for its owner, name and hosts", () => {
  const key = newKey();
  const secret = { ...scope, sealed: key.seal(scope, "hunter2") };
  expect(key.unseal(secret)).toBe("hunter2");
  expect(atob(secret.sealed)).not.toContain("hunter2");
  expect(key.seal(scope, "hunter2")).not.toBe(secret.sealed);
  expect(newKey().unseal(secret)).toBeUndefined();
  for (const change of [{ owner: "eve" }, { name: "OTHER" }, { hosts: ["bad.example"] }, { sealed: "" }]) {
    expect(key.unseal({ ...secret, ...change })).toBeUndefined();
  }
});

test("no session's id gives another purpose's key", () => {
  const key = newKey();
  const keys = [key.forControl(), key.forAuthority(), ...["control", "authority", "a"].map((id) => key.forSession(id))];
  expect(new Set(keys.map((bytes) => bytes.toString("hex"))).size).toBe(keys.length);
});

test("a key that an editor has saved is read, and a damaged one is named", () => {
  const hex = GatewayKey.generate();
  expect(new GatewayKey(`\ufeff${hex}\r\n`, "the key").forControl()).toEqual(new GatewayKey(hex, "").forControl());
  expect(() => new GatewayKey(hex.slice(1), "the key")).toThrow("the key is damaged");
});
