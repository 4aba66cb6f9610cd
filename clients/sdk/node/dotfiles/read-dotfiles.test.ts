import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MIB } from "#proto/limits.js";
import { readDotfiles } from "./read-dotfiles.js";

function folderWith(script: string) {
  const folder = mkdtempSync(join(tmpdir(), "ncl-dotfiles-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  execFileSync("bash", ["-ec", script], { cwd: folder });
  return folder;
}

test("only a shell's files lose CRLF and a byte-order mark, and what cannot or must not be copied is named", async () => {
  const folder = folderWith(String.raw`printf '\xef\xbb\xbfa\r\n' | tee .bashrc >.data
    mkdir -p .config/netclode; touch .config/netclode/config.json .DS_Store; mkfifo pipe; ln -s gone broken; ln -s . loop`);
  const skipped: string[] = [];
  const { files } = await readDotfiles(folder, { onSkip: (message) => skipped.push(message.replace(folder, "")) });
  expect(files.map(({ path, contents }) => [path, contents.toString()])).toEqual([
    [".bashrc", "a\n"],
    [".data", "\ufeffa\r\n"],
  ]);
  expect(skipped.map((message) => message.split(" ")[0])).toEqual([
    ...["/.config/netclode/config.json", "/broken", "/loop", "/pipe"],
  ]);
});

test("a folder that is too large is refused, with the file that passed the limit", async () => {
  const folder = folderWith("touch .large");
  truncateSync(join(folder, ".large"), 129 * MIB);
  await expect(readDotfiles(folder, {})).rejects.toMatchObject({
    reason: "limit",
    message: expect.stringMatching(/128 MiB, at \.large/),
  });
});
