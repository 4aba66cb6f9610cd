// An upgrade in place, from each release's own manifests and images to today's.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { adminToken, install, rolledOut } from "../../cluster/support/installation.js";
import { CONTEXT, getAll, getOne, kubectl, objectsOf, SANDBOXES } from "../../cluster/support/kubectl.js";
import { request, scratch } from "../../cluster/support/scratch-backend.js";
import { scratchFolder } from "../../suites/cp.js";
import { User } from "../../support/user.js";
import { type Build, RELEASES, using } from "../support/builds.js";
import { manage } from "../support/cli-script.js";
import { runSdkProgram } from "../support/sdk-program.js";
import { describeHome, expectWorkIsWhole, leaveWork } from "../support/stored-work.js";

/** So that everything that is stored afterwards is the release's work. */
async function uninstall() {
  if (!(await kubectl(["get", "namespace", SANDBOXES, "--ignore-not-found"]))) return;
  await kubectl(["delete", "namespace", "netclode", "--ignore-not-found"]);
  await kubectl(["annotate", "namespace", SANDBOXES, "--overwrite", "netclode.dev/delete-homes=yes"]);
  await kubectl(["delete", "namespace", SANDBOXES]);
}

async function installRelease({ name, folder }: Build) {
  const manifests = await kubectl(["kustomize", join(folder, "deploy/k8s/overlays/lab")]);
  await kubectl(["apply", "-f", "-"], manifests.replace(/(localhost\/netclode-[a-z-]+):dev/g, `$1:${name}`));
  await rolledOut();
}

/** Does what one of today's replicas would in the middle of a rollout. Returns the fork's id. */
async function beginFork(source: string) {
  const backend = await (await scratch(onTestFinished)).open({ NETCLODE_SANDBOX_NAMESPACE: SANDBOXES });
  const setup = await backend.sandboxes.readSetup(source);
  const { id } = await backend.sandboxes.create(request("fork", { setup, fork: { id: source, snapshot: "" } }));
  await backend.close();
  return id;
}

const imageOf = (pod) => pod.spec.containers[0].image;

test.each(RELEASES)("from $name, with one running and one paused session", async (release) => {
  await uninstall();
  await installRelease(release);
  onTestFinished(() => kubectl(["-n", SANDBOXES, "delete", "statefulsets", "-l", "netclode.dev/phase=session"]));
  const operator = new User({ NETCLODE_HOME: scratchFolder().path });
  const oldOperator = using(release, operator);
  await oldOperator.ok("login", "--context", CONTEXT);
  const left = await leaveWork(oldOperator);
  const [running, paused] = left.sessions.map(({ id }) => id);
  const podOf = (id: string) => getOne(SANDBOXES, "pod", `${id}-0`);
  const oldPod = await podOf(running);
  expect(imageOf(oldPod)).toBe(`localhost/netclode-agent:${release.name}`);
  const oldAdminToken = await adminToken();
  expect(await operator.json("ls")).toMatchObject(left.sessions);

  // The release must not take an unfinished fork for a paused session, and start it on an empty home.
  const fork = await beginFork(paused);
  const refusal = { code: 1, stderr: expect.stringContaining("Upgrade the control plane") };
  expect(await oldOperator.run(["sessions", "resume", fork])).toMatchObject(refusal);

  await install();
  const replicas = await getAll("netclode", "pods", "app=control-plane");
  expect(replicas.map(imageOf)).toEqual(Array(2).fill("localhost/netclode-control-plane:dev"));
  expect((await podOf(running)).metadata.uid).toBe(oldPod.metadata.uid);
  expect(await adminToken()).toBe(oldAdminToken);

  // Neither the old agent nor the paused session has to start anew for a snapshot or a fork.
  await operator.ok("snapshots", "create", running, "released");
  await operator.ok("exec", running, "--", "rm", "-r", "a folder");
  await operator.ok("snapshots", "restore", running, "released");
  const second = await operator.ok("sessions", "create", "--fork", `${running}@released`);
  expect(await describeHome(operator, second)).toBe(left.homes.running);
  expect(await describeHome(operator, fork)).toBe(left.homes.paused);
  await operator.ok("sessions", "delete", fork, second, "--yes");

  await expectWorkIsWhole(operator, left);
  for (const id of [running, paused]) expect(imageOf(await podOf(id))).toBe("localhost/netclode-agent:dev");

  await manage(oldOperator);
  await runSdkProgram(release, operator);
  await operator.ok("sessions", "delete", "running", "ada/paused", "--yes");
  for (const id of [running, paused]) await expect.poll(() => objectsOf(SANDBOXES, id)).toEqual([]);
});
