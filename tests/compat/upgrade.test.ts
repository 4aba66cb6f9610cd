// An upgrade on one machine: the package is replaced under a server and agents that keep running.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isAlive } from "#lib/host/process-identity.js";
import { scratchFolder } from "../suites/cp.js";
import { tokenOfLink } from "../support/colleague.js";
import { ownLocalHost } from "../support/local-host.js";
import { PreviewClient } from "../support/preview-client.js";
import { Typist } from "../support/typist.js";
import { installed, RELEASES, TODAY, using } from "./support/builds.js";
import { manage } from "./support/cli-script.js";
import { expectWorkIsWhole, leaveWork } from "./support/stored-work.js";

describe.each(RELEASES)("after $name", (release) => {
  test("sessions, homes, tokens and the login open whole, and the old agent keeps its shell", async () => {
    const [host, laptop] = [ownLocalHost(), ownLocalHost()];
    const netclode = installed(release);
    const admin = using(netclode, host);
    const left = await leaveWork(admin);
    const { url } = await admin.json("server", "status");
    expect(await using(netclode, laptop).run(["login", url], { input: host.adminToken })).toMatchObject({ code: 0 });
    const config = () => readFileSync(join(laptop.home, "config.json"), "utf8");
    const savedConfig = config();
    const oldAgent = host.sandboxProcess(left.sessions[0].id);

    netclode.install(TODAY);
    await admin.ok("server", "stop");
    await admin.ok("server", "start");
    expect((await host.client().tokens.current()).serverFeatures).toContain("owner-names");
    expect(isAlive(oldAgent)).toBe(true);
    expect(await laptop.json("ls")).toMatchObject(left.sessions);
    expect(config()).toBe(savedConfig);
    await expectWorkIsWhole(admin, left);
    expect(isAlive(oldAgent)).toBe(false);

    await admin.ok("sessions", "delete", "running", "ada/paused", "--yes");
    expect(readdirSync(join(host.home, "sessions"))).toEqual([]);
  });

  test("until it is stopped, the old server serves today's CLI, and starts today's agent", async () => {
    const host = ownLocalHost();
    const netclode = installed(release);
    const admin = using(netclode, host);
    await admin.ok("server", "start");
    const { pid } = await admin.json("server", "status");
    netclode.install(TODAY);
    await manage(admin);
    await expect(host.client().exec(await host.session(), ["true"], { reconnectFor: "5m" })).rejects.toMatchObject({
      reason: "unsupported",
      message: expect.stringContaining("control plane is too old"),
    });
    expect(await admin.json("server", "status")).toMatchObject({ pid });
  });

  test("an old agent refuses what it cannot do, with the remedy, and does it after a pause", async () => {
    const host = ownLocalHost();
    const old = using(release, host);
    const id = await old.ok("sessions", "create");
    await old.ok("server", "stop");
    const { sessions, terminals, jobs, env, projects } = host.client();
    for (const call of [
      () => sessions.waitFor({ sessions: [id] }),
      () => terminals.attach(id, { command: ["true"], onOutput() {} }),
      () => terminals.notify(id, "Look"),
      () => terminals.paste(id, "text"),
      () => host.client().pictures.upload(id, new Uint8Array(1)),
      () => jobs.run(id, ["true"]),
      () => host.client().exec(id, ["true"], { reconnectFor: "5m" }),
      () => env.set(id, { REFUSED: "1" }),
      () => host.client().ports.list(id),
      () => host.client().forwardOpenPorts(id),
      () => projects.list(id),
      () => projects.diff(id).next(),
      () => projects.review(id).next(),
      () => projects.revert(id, "notes"),
      () => host.client().workspace.find(id, "notes"),
      () => host.client().workspace.upload(id, "new", new Blob(["x"])),
    ]) {
      await expect(call()).rejects.toMatchObject({
        reason: "unsupported",
        message: expect.stringContaining("Pause and resume"),
      });
    }
    expect(await terminals.list(id, { all: true })).toEqual([]);
    const browser = await new PreviewClient((await host.client().previews.link(id, 80)).url, host.url).signIn();
    expect(await browser.fetch()).toMatchObject({ status: 501, body: expect.stringContaining("Pause and resume") });
    expect(await env.list(id)).toEqual([]);
    expect(await projects.unpulled(id)).toEqual({ projects: [], uncertain: false });

    await sessions.pause(id);
    await terminals.start(id, { command: ["false"] });
    expect(await sessions.waitFor({ sessions: [id] })).toMatchObject({ activity: { state: "error" } });
  });

  test("with an old agent nothing is predicted, until a pause has updated it", async () => {
    const host = ownLocalHost();
    const id = await using(release, host).ok("sessions", "create");
    await using(release, host).ok("server", "stop");
    const notices = [];
    const typist = await Typist.attach(host, id, { onNotice: (text) => notices.push(text) });
    for (let tries = 0; tries < 5; tries++) expect(await typist.isPredicting()).toBe(false);
    expect(notices).toEqual([expect.stringContaining("Pause and resume")]);

    await typist.detach();
    await host.ok("sessions", "pause", id);
    await (await Typist.attach(host, id)).earnTrust();
  });

  test("an old agent lets a watcher see its terminal, and not type", async () => {
    const host = ownLocalHost();
    const id = await using(release, host).ok("sessions", "create");
    await using(release, host).ok("server", "stop");
    const { terminals, shares } = host.client();
    await terminals.send(id, "echo shown-$((1 + 1))\r");
    const anyone = host.remote(tokenOfLink((await shares.createLink(id)).url)).client();
    let seen = "";
    const onOutput = (data) => {
      seen += Buffer.from(data);
    };
    const attachment = await anyone.terminals.attach(id, { keepPaused: true, onOutput });
    await expect.poll(() => seen).toContain("shown-2");
    attachment.write("echo typed\r");
    await expect(attachment.done).rejects.toMatchObject({ reason: "forbidden" });
  });

  test("with an old agent a cut ends an exec, and the error says how to update it", async () => {
    const host = ownLocalHost();
    const id = await using(release, host).ok("sessions", "create");
    await using(release, host).ok("server", "stop");
    await host.server.start();
    const { proxy, user } = await host.behindProxy();
    const script = "echo ran >>runs; echo started; sleep 2";
    const execThroughCut = () => user.client().exec(id, ["sh", "-c", script], { onStdout: () => proxy.cut() });
    await expect(execThroughCut()).rejects.toMatchObject({
      reason: "unavailable",
      message: expect.stringMatching(/result is unknown.*Pause and resume/),
    });
    await host.ok("sessions", "pause", id);
    expect(await execThroughCut()).toMatchObject({ code: 0 });
    expect(readFileSync(join(host.workspace(id), "runs"), "utf8")).toBe("ran\nran\n");
  });

  test("dotfiles replace the shell files that an old agent wrote", async () => {
    const host = ownLocalHost();
    await using(release, host).ok("server", "start");
    const dotfiles = scratchFolder();
    dotfiles.sh("echo 'export FROM=bashrc' >.bashrc; echo '. ~/.bashrc' >.profile");
    const id = await host.ok("sessions", "create", "--dotfiles", dotfiles.path);
    expect(await host.ok("exec", id, "--", "printenv", "FROM")).toBe("bashrc");
  });

  test("today's control plane pauses an old agent that is idle", async () => {
    const host = ownLocalHost();
    const old = using(release, host);
    const id = await old.ok("sessions", "create");
    await old.ok("server", "stop");
    await host.with({ NETCLODE_IDLE_PAUSE: "2s" }).ok("server", "start");
    await expect.poll(() => host.client().sessions.get(id)).toMatchObject({ status: "paused" });
  });
});
