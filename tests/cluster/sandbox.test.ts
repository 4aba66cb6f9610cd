// What a user finds inside a sandbox, and what of it survives a pause.
import { describe, expect, test } from "vitest";
import { DO_NOT_EVICT } from "#services/control-plane/backends/kubernetes/manifests.js";
import { EXTRA } from "../support/extra-tag.js";
import { inShell, tryInShell } from "./support/in-shell.js";
import { useInstallation } from "./support/installation.js";
import { apply, getAll, getOne, kubectl, objectsOf, SANDBOXES } from "./support/kubectl.js";
import { DEB } from "./support/packages.js";

const netclode = useInstallation();
const run = (session, script: string) => inShell(netclode.admin, session, script);
const restart = async (session) => netclode.admin.sessions.resume(await netclode.admin.sessions.pause(session));

/** Serves the current folder on port 8000 until the next pause. */
const SERVE = `setsid python3 -m http.server 8000 >/dev/null 2>&1 &
curl -so /dev/null --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:8000/`;

test("it comes from the pool, may be evicted only until then, and leaves nothing when it is deleted", async () => {
  const pool = () => getAll(SANDBOXES, "statefulsets", "netclode.dev/phase=pool");
  await expect.poll(async () => (await pool()).map(({ status }) => status.readyReplicas)).toEqual([1, 1]);
  const pods = await getAll(SANDBOXES, "pods");
  const session = await netclode.admin.sessions.create();
  const { metadata } = await getOne(SANDBOXES, "pod", `${session.id}-0`);
  const inPool = pods.find((pod) => pod.metadata.uid === metadata.uid).metadata;
  for (const name of Object.keys(DO_NOT_EVICT)) expect(inPool.annotations ?? {}).not.toHaveProperty([name]);
  expect(metadata.annotations).toMatchObject(DO_NOT_EVICT);
  const { template } = (await getOne(SANDBOXES, "statefulset", session.id)).spec;
  expect(template.metadata.annotations).toEqual(DO_NOT_EVICT);
  await netclode.admin.sessions.delete(session);
  await expect.poll(() => objectsOf(SANDBOXES, session.id)).toEqual([]);
});

test("it has the promised tools, user, folders and names", async () => {
  const session = await netclode.admin.sessions.create();
  await run(
    session,
    "for t in git curl cc g++ make nano vi less nslookup mise rsync ps sshd; do command -v $t || exit 1; done",
  );
  await run(session, "cd; ls -d workspace .local/share/mise .cache .claude");
  expect(await run(session, 'echo "$(id -un) $PWD $(sudo id -un) $(ps -o comm= 1) $(echo $PATH | cut -d: -f1)"')).toBe(
    "agent /agent/workspace root tini /agent/.local/share/mise/shims",
  );
  expect(await run(session, "nslookup control-plane.netclode.svc.cluster.local")).toContain(
    new URL(netclode.url).hostname,
  );
  expect(await run(session, "apt-get install --simulate htop")).toContain("Inst htop");
});

test("by default it is unprivileged, holds no service-account token, and says why Docker is off", async () => {
  const session = await netclode.admin.sessions.create();
  await run(session, "test ! -e /var/run/secrets/kubernetes.io && grep -q 'Seccomp:.2' /proc/self/status");
  const capabilities = BigInt(`0x${await run(session, "sudo awk '/CapEff/ {print $2}' /proc/self/status")}`);
  const [NET_ADMIN, NET_RAW, SYS_ADMIN] = [12n, 13n, 21n];
  expect([NET_ADMIN, NET_RAW, SYS_ADMIN].map((bit) => (capabilities >> bit) & 1n)).toEqual([0n, 0n, 0n]);
  expect(await tryInShell(netclode.admin, session, "docker compose up -d")).toEqual({
    code: 1,
    output: expect.stringMatching(/Docker is off.*docker component/),
  });
});

describe.concurrent("across a pause", () => {
  test("mise installs a tool from a mirror, and keeps it", EXTRA, async () => {
    const env = {
      MISE_NODE_MIRROR_URL: "http://127.0.0.1:8000/",
      MISE_NODE_VERIFY: "0",
      MISE_USE_VERSIONS_HOST: "0",
      MISE_DISABLE_UPDATE_WARNING: "1",
    };
    const session = await netclode.admin.sessions.create({ env });
    await run(
      session,
      String.raw`mkdir -p /tmp/mirror/v22.1.0; cd /tmp/mirror
      name=node-v22.1.0-linux-$(node -p process.arch); mkdir -p $name/bin
      for tool in node npm; do printf '#!/bin/sh\necho v22.1.0\n' >$name/bin/$tool; chmod +x $name/bin/$tool; done
      tar czf v22.1.0/$name.tar.gz $name; (cd v22.1.0; sha256sum *.gz >SHASUMS256.txt)
      echo '[{"version": "v22.1.0", "date": "2024-05-02", "files": ["linux-x64", "linux-arm64"], "lts": false}]' >index.json
      ${SERVE}
      cd ~/workspace; mise use node@22`,
    );
    expect(await run(session, "node --version")).toBe("v22.1.0");
    await restart(session);
    expect(await run(session, "node --version")).toBe("v22.1.0");
  });

  test("packages from a repository and from files come back without their source, and removed ones stay away", async () => {
    const session = await netclode.admin.sessions.create();
    await run(
      session,
      String.raw`${DEB}
      mkdir /tmp/repo; cd /tmp/repo
      deb zz-base 1; deb aa-tool 1 'Pre-Depends: zz-base\n' 'zz-base >/etc/configured'; deb unwanted 1
      for n in 1 2 3 4 5 6; do deb many$n 1; done
      dpkg-scanpackages . >Packages
      ${SERVE}
      echo 'deb [trusted=yes] http://127.0.0.1:8000 ./' >/tmp/test.list
      apt="sudo apt -y -o Dir::Etc::SourceList=/tmp/test.list -o Dir::Etc::SourceParts=-"
      $apt update; $apt install aa-tool unwanted; $apt install many{1..6}
      cd /tmp; deb by-apt 1:1; mv by-apt_* by-apt.deb; $apt install ./by-apt.deb
      deb by-dpkg 1; deb by-dpkg 2; sudo dpkg -i by-dpkg_1.deb; sudo dpkg -i by-dpkg_2.deb
      $apt remove unwanted nano`,
    );
    for (const _ of ["first", "second"]) {
      expect(await restart(session)).toMatchObject({ status: "ready", statusReason: "" });
      const output = await run(
        session,
        "aa-tool; cat /etc/configured; many6; by-apt; by-dpkg; apt-mark showauto zz-base; command -v unwanted nano || true; dpkg --audit",
      );
      expect(output.split("\n")).toEqual(["aa-tool 1", "zz-base 1", "many6 1", "by-apt 1:1", "by-dpkg 2", "zz-base"]);
    }
  });

  test("a package that cannot be restored is named, and costs neither the shell nor the others", EXTRA, async () => {
    const session = await netclode.admin.sessions.create();
    await run(
      session,
      `${DEB}\ncd /tmp; deb fickle 1 '' 'test -e /tmp/p'; deb damaged 1; deb steady 1; sudo dpkg -i *.deb`,
    );
    await run(session, "sudo truncate -s 100 /var/lib/netclode/packages/kept/damaged:all.deb");
    expect(await restart(session)).toMatchObject({
      status: "ready",
      statusReason: expect.stringMatching(/could not be restored: (fickle damaged|damaged fickle)\./),
    });
    expect(await run(session, "steady; dpkg --audit; sudo apt-get -qq check")).toBe("steady 1");
  });

  test("packages kept in a newer format are left alone", EXTRA, async () => {
    const session = await netclode.admin.sessions.create();
    await run(
      session,
      `${DEB}\ncd /tmp; deb steady 1; sudo dpkg -i *.deb; echo 2 | sudo tee /var/lib/netclode/packages/format`,
    );
    expect((await restart(session)).statusReason).toContain("newer netclode");
    await run(session, `${DEB}\ncd /tmp; deb other 1; sudo dpkg -i *.deb`);
    expect(await run(session, "cd /var/lib/netclode/packages; cat format; ls kept")).toBe("2\nsteady:all.deb");
  });

  test("--env and on-start apply at each start, and the variables are neither listed nor logged", async () => {
    const secret = "s3cret $HOME 'quoted'";
    const session = await netclode.admin.sessions.create({ env: { API_KEY: secret } });
    await run(
      session,
      String.raw`cd ~/.netclode; printf '#!/bin/sh\necho "$API_KEY" >~/started\n' >on-start; chmod +x on-start`,
    );
    await restart(session);
    expect(await run(session, 'until [ -s ~/started ]; do sleep 0.1; done; cat ~/started; echo "$API_KEY"')).toBe(
      `${secret}\n${secret}`,
    );
    const visible = [
      JSON.stringify(await netclode.admin.sessions.list()),
      await kubectl(["-n", SANDBOXES, "get", "statefulsets,pods,configmaps,events", "-o", "json"]),
      await kubectl(["-n", SANDBOXES, "logs", "--tail=-1", "-l", `netclode.dev/session=${session.id}`]),
      await kubectl(["-n", "netclode", "logs", "--tail=-1", "-l", "app=control-plane"]),
    ];
    expect(visible.join()).not.toContain("s3cret");
  });
});

test("--repo clones into the workspace, and a failed clone says why and leaves a usable session", async ({
  onTestFinished,
}) => {
  // Where NetworkPolicy is enforced, sandboxes cannot otherwise reach each other.
  const rule = { ports: [{ port: 8000 }] };
  await apply({
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name: "test-git", namespace: SANDBOXES },
    spec: { podSelector: {}, ingress: [rule], egress: [rule] },
  });
  onTestFinished(async () => {
    await kubectl(["-n", SANDBOXES, "delete", "networkpolicy", "test-git"]);
  });
  const host = await netclode.admin.sessions.create();
  await run(
    host,
    `git init -q source; echo hello >source/greeting; git -C source add .
    git -C source -c user.name=test -c user.email=test@example.com commit -qm first
    git clone -q --bare source project.git; git -C project.git update-server-info
    ${SERVE}`,
  );
  const base = `http://${(await getOne(SANDBOXES, "pod", `${host.id}-0`)).status.podIP}:8000`;
  const session = await netclode.admin.sessions.create({ repos: [`${base}/absent.git`, `${base}/project.git`] });
  expect(session).toMatchObject({
    status: "ready",
    statusReason: expect.stringMatching(/Could not clone.*absent.*not found/),
  });
  expect(await run(session, "ls; cat project/greeting")).toBe("project\nhello");
});
