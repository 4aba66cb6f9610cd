// Snapshots and forks on a cluster, where they are made by a pod and also cover what root does in a sandbox.
import { describe, test } from "vitest";
import { forksSuite } from "../suites/forks.js";
import { snapshotsSuite } from "../suites/snapshots.js";
import { EXTRA } from "../support/extra-tag.js";
import { DESCRIBE_ROOTS_FILES, ROOTS_FILES, SessionFiles } from "../support/session-files.js";
import { useInstallation } from "./support/installation.js";
import { getAll, SANDBOXES } from "./support/kubectl.js";
import { DEB } from "./support/packages.js";

const netclode = useInstallation();
const admin = () => netclode.remote;

snapshotsSuite(admin);
forksSuite(admin);

describe.concurrent("with root in the sandbox", () => {
  test("snapshots outlive `sudo rm -rf` of all that it can reach, and bring back every owner and mode", async ({
    expect,
  }) => {
    const client = netclode.admin;
    const { id } = await client.sessions.create();
    const files = new SessionFiles(client, id);
    const original = await files.sh(`${ROOTS_FILES}; ${DESCRIBE_ROOTS_FILES}`);
    await client.snapshots.create(id, { name: "whole" });

    // These are all the mounts of the volume, and the sandbox has only its own key.
    expect(
      await files.sh(`findmnt -rno TARGET,FSROOT | grep -E '/(home|system|snapshots)$' | cut -d' ' -f1 | sort`),
    ).toBe("/agent\n/var/lib/netclode");
    expect(await files.sh("ls /etc/netclode")).toBe("key");
    await files.sh(
      `[ "$(hostname)" = ${id}-0 ]; cd /; sudo rm -rf /agent /var/lib/netclode || true; [ ! -e ~/workspace ]`,
    );

    await client.snapshots.restore(id, "whole", { home: true });
    expect(await files.sh(DESCRIBE_ROOTS_FILES)).toBe(original);
  });

  test(
    "a fork has the owners, modes and apt packages of a source that gets no pod meanwhile",
    EXTRA,
    async ({ expect }) => {
      const client = netclode.admin;
      const { id } = await client.sessions.create();
      const source = new SessionFiles(client, id);
      await source.sh(`${DEB}; cd /tmp; deb tool 1; sudo dpkg -i tool_1.deb`);
      const original = await source.sh(`${ROOTS_FILES}; ${DESCRIBE_ROOTS_FILES}`);
      await client.snapshots.create(id, { name: "v1" });
      await client.sessions.pause(id);
      const generation = async () =>
        (await getAll(SANDBOXES, "statefulsets", `netclode.dev/session=${id}`))[0].metadata.generation;
      const pausedGeneration = await generation();

      const forks = await Promise.all([id, `${id}@v1`].map((fork) => client.sessions.create({ fork })));
      expect(await generation()).toBe(pausedGeneration);
      await client.sessions.delete(id);
      for (const fork of forks) {
        const files = new SessionFiles(client, fork.id);
        expect(await files.sh(DESCRIBE_ROOTS_FILES)).toBe(original);
        await expect.poll(() => files.sh("tool")).toBe("tool 1");
      }
    },
  );
});
