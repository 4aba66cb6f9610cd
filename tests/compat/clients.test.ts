// Each release's clients with today's server, and today's clients with each release's server.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { laptopOf, NEW_APP } from "../support/laptop.js";
import { ownLocalHost } from "../support/local-host.js";
import { type Build, RELEASES, TODAY, using } from "./support/builds.js";
import { manage } from "./support/cli-script.js";
import { runSdkProgram } from "./support/sdk-program.js";

async function serverOf(build: Build, settings = {}) {
  const host = ownLocalHost(settings);
  await using(build, host).ok("server", "start");
  return host;
}

const PAIRS = RELEASES.flatMap((release) => [
  { client: release, server: TODAY },
  { client: TODAY, server: release },
]);

describe.each([...PAIRS, { client: TODAY, server: TODAY }])("$client.name with the server of $server.name", (pair) => {
  test("a script on the CLI works", async () => {
    await manage(using(pair.client, (await serverOf(pair.server)).remote()));
  });

  test("a program on the SDK compiles and works", async () => {
    await runSdkProgram(pair.client, await serverOf(pair.server));
  });
});

describe("the server of the first release", () => {
  const [first] = RELEASES;

  test("is refused what it cannot do, with the remedy", async () => {
    const host = await serverOf(first);
    await host.ok("sessions", "create", "--name", "api");
    expect((await host.client().tokens.current()).serverFeatures).toEqual([]);
    await expect(host.client().sessions.get("admin/api")).rejects.toMatchObject({ reason: "unsupported" });
    expect(await host.run(["exec", "admin/api", "--", "true"])).toMatchObject({
      code: 255,
      stderr: expect.stringMatching(/too old to find a session by OWNER\/NAME.*netclode server stop/),
    });
    expect((await host.remote().run(["sessions", "get", "admin/api"])).stderr).toMatch(/too old.*operator/);

    await expect(host.client().sessions.delete("api", { onlyIfNeverReady: true })).rejects.toMatchObject({
      reason: "unsupported",
      message: expect.stringContaining("netclode server stop"),
    });

    await host.ok("server", "stop");
    await expect(host.client().sessions.delete("api", { onlyIfNeverReady: true })).rejects.toThrow("may hold work");
    expect(await host.json("sessions", "get", "admin/api")).toMatchObject({ name: "api", status: "ready" });
  });

  test("is refused activity, commands in terminals, jobs, notifications and variables, and lists sessions without them", async () => {
    const host = await serverOf(first);
    const { sessions, terminals, jobs, notifications, env } = host.client();
    expect(await sessions.create({ name: "api" })).toMatchObject({ activity: null });
    for (const call of [
      () => sessions.waitFor(),
      () => terminals.next(),
      () => terminals.list("api", { all: true }),
      () => terminals.attach("api", { command: ["true"], onOutput() {} }),
      () => terminals.paste("api", "text"),
      () => host.client().pictures.upload("api", new Uint8Array(1)),
      () => jobs.list("api"),
      () => notifications.list(),
      () => host.client().ports.list("api"),
      () => host.client().previews.link("api", 80),
      () => host.client().forwardOpenPorts("api"),
      () => env.list("api"),
      () => env.set("api", { A: "1" }),
      () => host.client().workspace.find("api", "notes"),
      () => host.client().workspace.upload("api", "new", new Blob(["x"])),
    ]) {
      await expect(call()).rejects.toMatchObject({
        reason: "unsupported",
        message: expect.stringContaining("server stop"),
      });
    }
    expect(await terminals.list("api")).toEqual([]);
  });

  test("is refused snapshots, and a fork, of which it would make an empty session", async () => {
    const host = await serverOf(first);
    const id = await host.ok("sessions", "create", "--name", "api");
    for (const line of ["create api", "list api", "diff api v1", "restore api v1", "delete api v1"]) {
      expect(await host.run(["snapshots", ...line.split(" ")])).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/too old to take snapshots.*netclode server stop/),
      });
    }
    for (const line of [
      "snapshots diff api v1 --patch",
      "snapshots restore api v1 --path a --path b",
      "revert api a",
    ]) {
      expect((await host.run(line.split(" "))).stderr).toMatch(/too old to show the changes.*netclode server stop/);
    }
    await expect(host.client().sessions.create({ fork: "api" })).rejects.toMatchObject({
      reason: "unsupported",
      message: expect.stringMatching(/too old to fork.*netclode server stop/),
    });
    expect(await host.json("ls")).toMatchObject([{ id }]);
  });

  test("is refused a project and a branch before any session is made, and still clones", async () => {
    const laptop = laptopOf(await serverOf(first));
    laptop.sh(NEW_APP);
    const url = join(laptop.path, "app");
    const { id } = await laptop.create(["--repo", url]);
    for (const line of ["sessions create --from .", `sessions create --repo ${url}#main`, `diff ${id}`, `pull ${id}`]) {
      expect(await laptop.run(line.split(" "))).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/too old to copy a project in.*netclode server stop/),
      });
    }
    expect(await laptop.user.json("ls")).toMatchObject([{ id }]);
  });

  test("is refused rules and secrets, for which it would make a session without a fence", async () => {
    const host = await serverOf(first);
    const { sessions, secrets, network } = host.client();
    for (const call of [
      () => sessions.create({ allow: [] }),
      () => sessions.create({ allow: ["@npm"] }),
      () => sessions.create({ secrets: ["KEY"] }),
      () => secrets.set("KEY", "value", { hosts: ["api.example.test"] }),
      () => secrets.list(),
      () => network.get("api"),
      () => network.deny("api", ["*"]),
    ]) {
      await expect(call()).rejects.toMatchObject({
        reason: "unsupported",
        message: expect.stringContaining("server stop"),
      });
    }
    expect(await sessions.list()).toEqual([]);
  });

  test("is refused shares, images and scoped tokens, and refuses such a token that today's server has made", async () => {
    const host = ownLocalHost();
    const id = await host.session({ name: "api" });
    const { secret } = await host.client().tokens.create("admin", { session: id, readOnly: true });
    await host.server.stop();
    await using(first, host).ok("server", "start");
    await expect(host.remote(secret).client().sessions.list()).rejects.toMatchObject({ reason: "unauthenticated" });

    const { sessions, shares, tokens, audit, signOn } = host.client();
    for (const call of [
      () => sessions.create({ image: "rust" }),
      () => tokens.create("ci", { session: id }),
      () => tokens.create("ci", { readOnly: true }),
      () => shares.add(id, "bob"),
      () => shares.createLink(id),
      () => audit.read(),
    ]) {
      await expect(call()).rejects.toMatchObject({
        reason: "unsupported",
        message: expect.stringContaining("server stop"),
      });
    }
    expect(await signOn.describe()).toBeNull();
    expect(await sessions.list()).toMatchObject([{ id, role: "owner", image: null }]);
  });

  test("does not start a fenced session, and leaves it whole", async () => {
    const host = ownLocalHost();
    cpSync(new URL("../fixtures/network-1", import.meta.url), host.home, { recursive: true });
    await using(first, host).ok("server", "start");
    for (const args of [
      ["sessions", "resume", "fencedsess01"],
      ["exec", "fencedsess01", "--", "true"],
    ]) {
      expect((await using(first, host).run(args)).code).not.toBe(0);
    }
    expect(host.launched()).toEqual([]);
    await host.ok("server", "stop");
    expect(await host.client().sessions.resume("fencedsess01")).toMatchObject({ fenced: true });
  });

  test("is not asked to delete by a loose name, which it would do", async () => {
    const host = await serverOf(first);
    const ada = host.with({ NETCLODE_TOKEN: await host.ok("tokens", "create", "ada") });
    const id = await ada.ok("sessions", "create", "--name", "api");
    for (const typed of [id.slice(0, 1), "api"]) {
      expect((await host.run(["sessions", "delete", typed, "--yes"])).code).toBe(1);
      await expect(host.client().sessions.delete(typed)).rejects.toMatchObject({ reason: "invalid" });
    }
    expect(await ada.json("ls")).toMatchObject([{ id, status: "ready" }]);
  });
});
