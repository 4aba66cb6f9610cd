// The SDK as a package that others import, its files, and the examples of docs/api.md.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { SANDBOX_SERVICES } from "#proto/sandbox-services.js";
import { scratchFolder } from "../suites/cp.js";
import { useLocalHost } from "../support/local-host.js";
import { useSession } from "../support/shared-session.js";

const host = useLocalHost();
const docs = readFileSync(packagePath("docs/api.md"), "utf8");
const example = (start: string) => docs.split(/```\w*\n/).find((block) => block.startsWith(start));
const run = async ([program, ...args]: string[], options) =>
  (await promisify(execFile)(program, args, options).catch((error) => expect.fail(error.message + error.stdout)))
    .stdout;

/** A project that holds only what the package ships and depends on. */
function consumer() {
  const { path } = scratchFolder();
  const { files, dependencies } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  const copy = (from: string, to: string) => cpSync(packagePath(from), join(path, to), { recursive: true });
  expect(files).toContain("dist");
  for (const file of ["package.json", "dist/sdk"]) copy(file, `node_modules/netclode/${file}`);
  for (const name of Object.keys(dependencies)) copy(`node_modules/${name}`, `node_modules/${name}`);
  return path;
}

describe("the package", () => {
  test("the docs' example prints what its comments say, and has the right types without Node's", async () => {
    const cwd = consumer();
    const source = example("import { connect }");
    writeFileSync(join(cwd, "example.mjs"), source);
    const promised = [...source.matchAll(/; \/\/ (.*)/g)].map(([, line]) => `${line}\n`).join("");
    expect(await run([process.execPath, "example.mjs"], { cwd, env: { ...host.env, FORCE_COLOR: "0" } })).toBe(
      promised,
    );

    const misuses = ["client.rpc", "client.tunnelSsh", 'client.exec(session, "ls")', "session.nothing"];
    const typed = `${source}${misuses.map((misuse) => `// @ts-expect-error\n${misuse};\n`).join("")}`;
    writeFileSync(join(cwd, "example.mts"), typed);
    const tsc = [process.execPath, packagePath("node_modules/typescript/bin/tsc"), "--noEmit", "--strict"];
    expect(await run([...tsc, "--module", "nodenext", "--target", "es2022", "example.mts"], { cwd })).toBe("");
  });

  test("a bundler for browsers gets a build with nothing of Node's in it", async () => {
    const stdin = { contents: 'export { connect, NetclodeError } from "netclode";', resolveDir: consumer() };
    const { outputFiles } = await build({ stdin, bundle: true, platform: "browser", format: "esm", write: false });
    expect(outputFiles[0].text).toContain("new WebSocket(");
    expect(outputFiles[0].text).not.toMatch(/"node:/);
  });

  test("the docs' curl and buf curl calls work, and the docs name every relayed method", async () => {
    const env = { ...host.remote().env, PATH: `${packagePath("node_modules/.bin")}:${process.env.PATH}` };
    const { session } = JSON.parse(await run(["sh", "-c", example("curl")], { env }));
    host.deleteLater(session.id);
    expect(await run(["sh", "-c", example("buf curl")], { env })).toContain(btoa("hi\n"));
    for (const { name } of SANDBOX_SERVICES.flatMap(({ methods }) => methods)) expect(docs).toContain(`\`${name}\``);
  });
});

describe("in a session", () => {
  const session = useSession(() => host);

  test("a file is written and read whole or in parts, keeping its mode and any symlink to it", async () => {
    const { files } = host.client();
    const bytes = randomBytes(3_000_000);
    await files.write(session.id, "a/b/file", Readable.from([bytes, "é"]), { mode: 0o750 });
    expect(Buffer.concat([bytes, Buffer.from("é")]).equals(await files.read(session.id, "~/workspace/a/b/file"))).toBe(
      true,
    );
    await expect(files.read(session.id, "a/b/file", { maxBytes: 1000 })).rejects.toMatchObject({ reason: "limit" });
    await session.sh("ln -s a/b/file link");
    await files.write(session.id, "link", "");
    expect(await session.sh("stat -c '%a %s' a/b/file; readlink link")).toBe("750 0\na/b/file");
  });

  test("a write whose source fails or is aborted leaves the old file", async () => {
    const { files } = host.client();
    await files.write(session.id, "kept/file", "old");
    const folder = join(host.workspace(session.id), "kept");
    for (const reason of ["failed", "canceled"]) {
      const stop = new AbortController();
      async function* content() {
        yield "new";
        await expect.poll(() => readdirSync(folder)).toHaveLength(2);
        if (reason === "failed") throw new Error("The source broke.");
        await new Promise(() => stop.abort());
      }
      await expect(files.write(session.id, "kept/file", content(), stop)).rejects.toMatchObject({ reason });
      await expect.poll(() => readdirSync(folder)).toEqual(["file"]);
    }
    expect(await files.readText(session.id, "kept/file")).toBe("old");
  });

  test("what is missing, or is no regular file, is an error that names it", async () => {
    const { files } = host.client();
    await session.sh("mkfifo pipe; mkdir folder");
    for (const [call, path, reason] of [
      ["read", "missing", "not-found"],
      ["read", "pipe", "invalid"],
      ["read", "folder", "invalid"],
      ["write", "folder", "invalid"],
      ["write", "/usr/file", "failed"],
    ]) {
      const result = call === "read" ? files.read(session.id, path) : files.write(session.id, path, "x");
      await expect(result).rejects.toMatchObject({ reason, message: expect.stringContaining(path) });
    }
  });

  test("an exec that is aborted, or prints too much, rejects and leaves no process", async () => {
    const client = host.client();
    const stop = new AbortController();
    const options = { signal: stop.signal, onStdout: () => stop.abort() };
    const aborted = client.exec(session.id, ["sh", "-c", "sleep 300 & echo started; wait"], options);
    await expect(aborted).rejects.toMatchObject({ reason: "canceled" });
    await expect(client.exec(session.id, ["yes"], { maxBytes: 100_000 })).rejects.toMatchObject({ reason: "limit" });
    await expect.poll(() => session.sh("ps -eo comm")).not.toMatch(/sleep|yes/);
  });

  test("bad arguments to exec are refused with the cause", async () => {
    const client = host.client();
    for (const [argv, options] of [
      [[]],
      ["ls -l"],
      [["a\0b"]],
      [["true"], { env: { "A-B": "" } }],
      [["true"], { timeout: -1 }],
    ])
      await expect(client.exec(session.id, argv, options)).rejects.toMatchObject({ reason: "invalid" });
  });
});
