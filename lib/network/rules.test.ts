import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readHostPattern, splitHosts } from "./host-patterns.js";
import { isExempt } from "./no-proxy.js";
import { PRESETS } from "./presets.js";
import { addRules, allowsTarget, decidingRule, MAX_RULES } from "./rules.js";
import { readTarget } from "./target.js";

const allows = (pattern: string, target: string) => allowsTarget([readHostPattern(pattern)], readTarget(target));

describe("a target", () => {
  test.each([
    ["EXAMPLE.com.:443", "example.com"],
    ["bücher.example:443", "xn--bcher-kva.example"],
    ["2130706433:443", "127.0.0.1"],
    ["0x7f.1:443", "127.0.0.1"],
    ["0177.0.0.1.:443", "127.0.0.1"],
    ["[0:0::1]:443", "[::1]"],
  ])("%s is spelled %s", (text, host) => {
    expect(readTarget(text)).toEqual({ host, port: 443 });
  });

  test.each([
    "example.com",
    "example.com:0",
    "example.com:65536",
    "good.example@bad.example:443",
    "bad.example#.good.example:443",
    "bad.example\\.good.example:443",
    "bad.example/.good.example:443",
    "%65xample.com:443",
    "example.com..:443",
    "a..example:443",
    "exa\tmple.com:443",
    "*.example.com:443",
    "[::1%25lo]:443",
    `${"a.".repeat(130)}com:443`,
  ])("%j is refused", (text) => {
    expect(readTarget(text)).toBeUndefined();
  });
});

describe("a host that a user types", () => {
  test.each([
    ["Example.COM.", "example.com"],
    ["https://example.com/", "example.com"],
    ["http://example.com:8080", "example.com:8080"],
    ["*.Example.com:8443", "*.example.com:8443"],
    ["*:22", "*:22"],
    ["@NPM", "@npm"],
    ["[2001:DB8::1]:443", "[2001:db8::1]:443"],
  ])("%s is stored as %s", (typed, stored) => {
    expect(readHostPattern(typed)).toBe(stored);
  });

  test.each([
    ["@nmp", "is not a preset. There are"],
    ["@constructor", "is not a preset"],
    ["none", "stands alone"],
    ["example.com/api", "Paths and address ranges"],
    ["10.0.0.0/8", "Paths and address ranges"],
    ["*example.com", "is not a host"],
    ["api.*.com", "is not a host"],
    [".example.com", "*.example.com"],
    ["*.", "is not a host"],
    ["*.0.0.1", "is not a host"],
    ["host.netclode.internal", "needs a port"],
  ])("%s is refused with the cause", (typed, cause) => {
    expect(() => readHostPattern(typed)).toThrow(cause);
  });

  test("a password in it is not repeated", () => {
    expect(() => readHostPattern("https://me:hunter2@example.com")).toThrow(
      /^A host takes no user or password\.[^2]*$/,
    );
  });

  test("lists are split, and an empty one is refused", () => {
    expect(splitHosts(['"a.example", b.example\r\n', "@npm"])).toEqual(["a.example", "b.example", "@npm"]);
    expect(() => splitHosts([" "])).toThrow("empty");
  });

  test("every preset's hosts are in their stored spelling", () => {
    const hosts = Object.values(PRESETS).flatMap((preset) => preset.hosts);
    expect(hosts.map((host) => readHostPattern(host))).toEqual(hosts);
  });
});

describe("a rule", () => {
  test.each([
    ["example.com", "example.com:443", true],
    ["example.com", "example.com:80", true],
    ["example.com", "example.com:22", false],
    ["example.com", "www.example.com:443", false],
    ["example.com:22", "example.com:443", false],
    ["*.example.com", "a.b.example.com:443", true],
    ["*.example.com", "example.com:443", false],
    ["*.example.com", "badexample.com:443", false],
    ["*.example.com", "a.example.com.bad.example:443", false],
    ["*", "8.8.8.8:443", true],
    ["*", "example.com:22", false],
    ["*:5432", "host.netclode.internal:5432", false],
    ["*.netclode.internal:5432", "host.netclode.internal:5432", false],
    ["host.netclode.internal:5432", "host.netclode.internal:5432", true],
    ["@github", "raw.githubusercontent.com:443", true],
    ["@github", "github.com:22", false],
  ])("%s on %s gives %s", (pattern, target, expected) => {
    expect(allows(pattern, target)).toBe(expected);
  });

  test("that denies without a port denies every port, and * denies the host machine too", () => {
    const open = ["db.example:5432", "host.netclode.internal:5432"].map((host) => ({ host, allowed: true }));
    expect(addRules(open, [{ host: "db.example", allowed: false }])).toEqual([
      open[1],
      { host: "db.example", allowed: false },
    ]);
    expect(addRules(open, [{ host: "*", allowed: false }])).toEqual([{ host: "*", allowed: false }]);
  });

  test("dropping the rules that a new one overrides never changes a decision", () => {
    const hosts = ["a.example", "b.a.example", "other.example", "github.com", "host.netclode.internal"];
    const patterns = [...hosts, "*", "*.example", "*.a.example"].flatMap((host) => [host, `${host}:443`, `${host}:22`]);
    const rule = fc.record({ host: fc.constantFrom(...patterns, "@github"), allowed: fc.boolean() });
    const targets = hosts.flatMap((host) => [80, 443, 22, 23].map((port) => ({ host, port })));
    const decisions = (rules) => targets.map((target) => decidingRule(rules, target)?.allowed);
    fc.assert(
      fc.property(fc.array(rule, { maxLength: 8 }), (rules) => {
        const kept = addRules([], rules);
        expect(decisions(kept)).toEqual(decisions(rules));
        expect(decisions(addRules(kept, rules))).toEqual(decisions(rules));
      }),
      { seed: 15, numRuns: 300 },
    );
  });

  test("past the limit is refused", () => {
    const full = Array.from({ length: MAX_RULES }, (_, at) => ({ host: `h${at}.example`, allowed: true }));
    expect(() => addRules(full, [{ host: "more.test", allowed: true }])).toThrow(`${MAX_RULES} network rules`);
    expect(addRules(full, [{ host: "*.example", allowed: true }])).toHaveLength(1);
  });
});

test.each([
  ["example.com", "api.example.com:443", true],
  [" .Example.com , other", "example.com:443", true],
  ["example.com", "badexample.com:443", false],
  ["example.com:8443", "example.com:443", false],
  ["10.0.0.0/8,::1", "[::1]:80", true],
  ["*", "example.com:443", true],
  ["", "example.com:443", false],
])("NO_PROXY=%j on %s gives %s", (list, target, expected) => {
  expect(isExempt(list, readTarget(target))).toBe(expected);
});
