import { expect, test } from "vitest";
import { readRuntimeSettings } from "./backends/local/runtimes/runtime-settings.js";
import { readControlPlaneSettings } from "./settings.js";

const SIGN_ON = {
  NETCLODE_PUBLIC_URL: "netclode.example.com",
  NETCLODE_OIDC_ISSUER: "https://id.example.com",
  NETCLODE_OIDC_CLIENT_ID: "netclode",
  NETCLODE_OIDC_DOMAINS: "example.com",
};

test("lists are read as people type them", () => {
  const typed = {
    NETCLODE_OIDC_DOMAINS: '"@Example.com", b.test\r\n c.test,',
    NETCLODE_OIDC_GROUPS: "'Dev Team' ,\r\nops",
  };
  expect(readControlPlaneSettings({ ...SIGN_ON, ...typed })).toMatchObject({
    NETCLODE_OIDC_DOMAINS: ["example.com", "b.test", "c.test"],
    NETCLODE_OIDC_GROUPS: ["Dev Team", "ops"],
  });
  const { NETCLODE_IMAGES } = readRuntimeSettings({
    NETCLODE_IMAGES: '\ufeff# ours\r\nRust = "r.test/Rust:1"\r\n\r\ngo=go@sha256:ab,',
  });
  expect([...NETCLODE_IMAGES]).toEqual([
    ["rust", "r.test/Rust:1"],
    ["go", "go@sha256:ab"],
  ]);
});

test.for([
  [{ NETCLODE_OIDC_CLIENT_ID: "" }, /Set both/],
  [{ NETCLODE_PUBLIC_URL: "" }, /needs NETCLODE_PUBLIC_URL/],
  [{ NETCLODE_OIDC_DOMAINS: "" }, /Say who may sign in/],
  [{ NETCLODE_OIDC_DOMAINS: "*.example.com" }, /does not cover its subdomains/],
  [{ NETCLODE_OIDC_ISSUER: "http://id.example.com" }, /must be an https URL/],
  [{ NETCLODE_OIDC_ISSUER: "https://id.example.com/.well-known/openid-configuration" }, /issuer's own URL/],
  [{ NETCLODE_OIDC_TOKEN_LIFETIME: "0" }, /must expire/],
  [{ NETCLODE_OIDC_USERS: "ada=1,bob=1" }, /one subject twice/],
])("single sign-on with %o is refused", ([change, message]) => {
  expect(() => readControlPlaneSettings({ ...SIGN_ON, ...change })).toThrow(message);
});

test.for(["rust", "rust=--privileged", "default=x", "a=x,A=y"])("the images %s are refused", (NETCLODE_IMAGES) => {
  expect(() => readRuntimeSettings({ NETCLODE_IMAGES })).toThrow(/^NETCLODE_IMAGES: /);
});
