// An upgrade in place, from each release's own manifests and images to today's.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { adminToken, install, rolledOut } from "../../cluster/support/installation.js";
import { CONTEXT, getAll, getOne, kubectl, objectsOf, SANDBOXES } from "../../cluster/support/kubectl.js";
import { scratchFolder } from "../../suites/cp.js";
import { User } from "../../support/user.js";
import { type Build, RELEASES, using } from "../support/builds.js";
import { manage } from "../support/cli-script.js";
import { runSdkProgram } from "../support/sdk-program.js";
import { expectWorkIsWhole, leaveWork } from "../support/stored-work.js";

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

  await install();
  const replicas = await getAll("netclode", "pods", "app=control-plane");
  expect(replicas.map(imageOf)).toEqual(Array(2).fill("localhost/netclode-control-plane:dev"));
  expect((await podOf(running)).metadata.uid).toBe(oldPod.metadata.uid);
  expect(await adminToken()).toBe(oldAdminToken);
  await expectWorkIsWhole(operator, left);
  for (const id of [running, paused]) expect(imageOf(await podOf(id))).toBe("localhost/netclode-agent:dev");

  await manage(oldOperator);
  await runSdkProgram(release, operator);
  await operator.ok("sessions", "delete", "running", "ada/paused", "--yes");
  for (const id of [running, paused]) await expect.poll(() => objectsOf(SANDBOXES, id)).toEqual([]);
});
