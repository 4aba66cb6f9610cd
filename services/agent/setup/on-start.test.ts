import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { Environment } from "../processes/environment.js";
import { runOnStart } from "./on-start.js";

function homeWith(contents: string | Buffer, profile = "") {
  const environment = new Environment(mkdtempSync(join(tmpdir(), "ncl-on-start-")));
  onTestFinished(() => rmSync(environment.home, { recursive: true }));
  const script = join(environment.ownFolder, "on-start");
  mkdirSync(environment.ownFolder);
  writeFileSync(script, contents, { mode: 0o755 });
  writeFileSync(join(environment.home, ".profile"), profile);
  const log = () => readFileSync(`${script}.log`, "utf8");
  return { script, log, start: () => runOnStart(environment, createLogger("silent")) };
}

const SCRIPT = '#!/bin/sh\nif true; then\n  echo "é $A $(basename "$PWD") $(basename "$(dirname "$0")")"\nfi\n';

test.each([
  ["LF", SCRIPT],
  ["CRLF", SCRIPT.replaceAll("\n", "\r\n")],
  ["CRLF in its later lines", SCRIPT.replace("then\n", "then\r\n")],
  ["a byte-order mark", `\ufeff${SCRIPT}`],
  ["both, and no first line", `\ufeff${SCRIPT.replace(/.*\n/, "").replaceAll("\n", "\r\n")}`],
])("a script saved with %s runs in the workspace, whatever the profile does, and is not changed", async (_, saved) => {
  const { script, log, start } = homeWith(saved, "export A=set; cd /; exec sh");
  expect(await start()).toBe("");
  await expect.poll(log).toBe("é set workspace .netclode\n");
  expect(readFileSync(script, "utf8")).toBe(saved);
});

test.each([
  ["#!/no/such/shell\n", /code 12[67]: its interpreter, \/no\/such\/shell,/],
  ["#!/usr/bin/env no-such-shell\r\n", /code 127: its interpreter, no-such-shell,/],
  ["#!/bin/sh\nexit 3\n", /failed at once, with code 3\. See on-start\.log/],
  ["#!/bin/sh\nkill -9 $$\n", /SIGKILL/],
  ["#!/bin/sh\rtrue\r", /CR alone/],
  [Buffer.from(`\ufeff${SCRIPT}`, "utf16le"), /UTF-16/],
])("the warning names what is wrong with %j", async (contents, warning) => {
  expect(await homeWith(contents).start()).toMatch(warning);
});

test("the warning names a profile that keeps it from running, and a symlink that leads nowhere", async () => {
  const { script, log, start } = homeWith(SCRIPT, "kill -9 $$");
  expect(await start()).toContain("did not run, because the profile");
  expect(log()).toContain("did not run");
  rmSync(script);
  expect([await start(), existsSync(script)]).toEqual(["", false]);
  symlinkSync("nowhere", script);
  expect(await start()).toMatch(/did not run: .*no such file/);
});
