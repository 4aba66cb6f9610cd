import { test } from "vitest";
import { raceCalls } from "../suites/race.js";
import { EXTRA } from "../support/extra-tag.js";
import { FOR_FAULTS, replicas, rolledOut, useInstallation } from "./support/installation.js";
import { kubectl, objectsOf, SANDBOXES } from "./support/kubectl.js";

const netclode = useInstallation(FOR_FAULTS);

test("no mix of calls and crashes hangs a call, loses a home or leaves an object", {
  ...EXTRA,
  timeout: 600_000,
}, async () => {
  let kills = 0;
  let killing = Promise.resolve();
  const killOne = async () => {
    await rolledOut();
    const { name } = (await replicas())[kills++ % 2];
    await kubectl(["-n", "netclode", "delete", "pod", name, "--force", "--grace-period=0"]);
  };
  const arena = {
    connect: () => netclode.connect(),
    // One at a time, so that a replica is always left.
    kill() {
      killing = killing.then(killOne);
      return killing;
    },
    remains: () => objectsOf(SANDBOXES),
  };
  await raceCalls(arena);
});
