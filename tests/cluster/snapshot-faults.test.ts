import { expect, test } from "vitest";
import { killDuringCopies } from "../suites/snapshot-faults.js";
import { EXTRA } from "../support/extra-tag.js";
import { FOR_FAULTS, replicas, useInstallation } from "./support/installation.js";
import { crashCopier, kubectl, objectsOf, SANDBOXES } from "./support/kubectl.js";

const netclode = useInstallation(FOR_FAULTS);

/** With --ignore-not-found, kubectl would wait for ever for a pod that is made just afterwards. */
function deletePod(name: string) {
  return kubectl(["-n", SANDBOXES, "delete", "pod", name, "--now"]).catch((error) =>
    expect(error.message).toContain("NotFound"),
  );
}

test("no kill during a snapshot, a restore or a fork loses a file, or leaves a lock or an object", {
  ...EXTRA,
  timeout: 900_000,
}, async () => {
  const outcomes = await killDuringCopies(
    {
      connect: () => netclode.connect(),
      kills: {
        // Either replica may be serving the call.
        async "control plane"() {
          const names = (await replicas()).map(({ name }) => name);
          await kubectl(["-n", "netclode", "delete", "pod", ...names, "--force", "--grace-period=0"]);
        },
        copier: (id) => crashCopier(SANDBOXES, id),
        pods: (id) => Promise.all([`${id}-copier`, `${id}-0`].map(deletePod)),
      },
      remains: () => objectsOf(SANDBOXES),
    },
    { cases: 4 },
  );
  console.log(outcomes);
});
