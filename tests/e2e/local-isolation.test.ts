// A session that was isolated never runs on the host by accident, and says truly whether it is isolated.
import { readdirSync, rmSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { LocalBackends } from "../support/local-backends.js";

const BROKEN = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';
const REFUSED = { kind: "failed", reason: expect.stringMatching(/isolated session.*NETCLODE_ISOLATION=off/) };

/** Leaves only what a backup of the record and the home would hold. */
function removeTraces(local: LocalBackends, id: string) {
  local.storeAsFirstRelease(id);
  for (const name of readdirSync(local.path(id)))
    if (name !== "record.json" && name !== "home") rmSync(local.path(id, name));
}

test("once bubblewrap stops working, an isolated session is refused until isolation is turned off", async () => {
  const local = new LocalBackends();
  let sandboxes = await local.restart();
  const id = await local.create();
  await sandboxes.pause(id);
  local.replaceBubblewrap(BROKEN);

  const changes = [
    async () => {},
    async () => {
      sandboxes = await local.restart();
    },
    async () => {
      local.storeAsFirstRelease(id);
      local.replaceBubblewrap();
      sandboxes = await local.restart();
    },
    async () => {
      removeTraces(local, id);
      local.replaceBubblewrap(BROKEN);
      sandboxes = await local.restart();
    },
  ];
  for (const change of changes) {
    await change();
    await sandboxes.resume(id);
    expect(sandboxes.get(id)).toMatchObject({ isolated: true, state: REFUSED });
    expect(local.host.launched()).toEqual([]);
  }
  expect(sandboxes.get(id).state.reason).toContain("uid map: Permission denied");

  sandboxes = await local.restart("off");
  expect(sandboxes.get(id).isolated).toBe(false);
  await sandboxes.resume(id);
  await sandboxes.pause(id);
  sandboxes = await local.restart();
  await sandboxes.resume(id);
  expect(sandboxes.get(id)).toMatchObject({ isolated: false, state: { kind: "running" } });

  await sandboxes.pause(id);
  vi.unstubAllEnvs();
  await sandboxes.resume(id);
  expect(sandboxes.get(id)).toMatchObject({ isolated: true, state: { kind: "running" } });
});

test("someone whose bubblewrap never worked is not locked out", async () => {
  const local = new LocalBackends();
  local.replaceBubblewrap(BROKEN);
  const id = await local.create();
  const changes = [
    () => {},
    () => local.storeAsFirstRelease(id),
    () => {
      removeTraces(local, id);
      local.replaceBubblewrap();
    },
  ];
  for (const change of changes) {
    await (await local.restart()).pause(id);
    change();
    const sandboxes = await local.restart();
    expect(sandboxes.get(id)).toMatchObject({ isolated: false, state: { kind: "paused" } });
    await sandboxes.resume(id);
    expect(sandboxes.get(id)).toMatchObject({ isolated: false, state: { kind: "running" } });
  }
});
