import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { ConfigFile } from "./config-file.js";

const SAVED = readFileSync(packagePath("tests/fixtures/config-1.json"), "utf8");
const LOGIN = { url: "https://netclode.example.com", token: `ncl_fixturetoken_${"0".repeat(64)}` };

function configWith(contents: string | Buffer) {
  const home = mkdtempSync(join(tmpdir(), "ncl-config-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const config = new ConfigFile({ NETCLODE_HOME: home });
  writeFileSync(config.path, contents);
  return config;
}

test.each([
  ["as format 1 wrote it", SAVED],
  ["with CRLF and a byte-order mark", `\ufeff${SAVED.replaceAll("\n", "\r\n")}`],
  ["as UTF-16, as PowerShell redirects", Buffer.from(`\ufeff${SAVED}`, "utf16le")],
  ["as big-endian UTF-16", Buffer.from(`\ufeff${SAVED}`, "utf16le").swap16()],
  ["without its version", SAVED.replace('"version": 1,', "")],
])("the config file is read %s", (_how, contents) => {
  expect(configWith(contents).read()).toEqual(LOGIN);
});

test.each([
  [SAVED.replace('",\n', '"\n'), "not valid JSON at line 4"],
  [SAVED.replace('"url"', '"ulr"'), '"ulr" is not a known field'],
  [SAVED.replace(/"https.*"/, "7"), '"url" should be string'],
  ["", "it is empty"],
])("a damaged one is explained without its token, and kept when it is replaced", async (contents, cause) => {
  const config = configWith(contents);
  expect(() => config.read()).toThrow(cause);
  expect(() => config.read()).not.toThrow("ncl_");
  expect(readFileSync(await config.write({}), "utf8")).toBe(contents);
  expect(config.read()).toEqual({});
});

test("a newer format is refused, and not overwritten", async () => {
  const config = configWith('{"version": 2}');
  await expect(config.write(LOGIN)).rejects.toThrow("Upgrade netclode");
  expect(readFileSync(config.path, "utf8")).toBe('{"version": 2}');
});
