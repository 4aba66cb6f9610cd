import { expect, test } from "vitest";
import { normalizeUrl } from "./normalize-login.js";

test.each([
  ["Netclode.Example.com/", "https://netclode.example.com"],
  ["example.com:7000/base//", "https://example.com:7000/base"],
  ["example.com:80", "http://example.com"],
  [" localhost:7000 ", "http://localhost:7000"],
  ["[::1]:7000", "http://[::1]:7000"],
  ["10.96.0.5:443", "https://10.96.0.5"],
  ["control-plane.netclode.svc:8080", "http://control-plane.netclode.svc:8080"],
  ["HTTP://example.com/#fragment", "http://example.com"],
])("%j means %s", (typed, url) => {
  expect(normalizeUrl(typed)).toBe(url);
});

test.each(["", "a b", "ssh://host", "https://user:secret@host"])(
  "%j is refused without repeating a password",
  (typed) => {
    expect(() => normalizeUrl(typed)).toThrow(/^(?!.*secret).*URL/);
  },
);
