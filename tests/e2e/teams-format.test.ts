// What was stored in the first formats of shares, scoped tokens, identities and images still opens.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { userFolders } from "#clients/sdk/node/user-folders.js";
import { recordFilePath } from "#lib/records/record-files.js";
import { LocalRecordStore } from "#services/control-plane/backends/local/local-record-store.js";
import { Identities } from "#services/control-plane/sign-on/identities.js";
import { ownLocalHost } from "../support/local-host.js";

const SCOPED_TOKEN = `ncl_bobsscopedid_${"ab".repeat(32)}`;

test("a scoped token reaches a shared session that has an image, and an identity keeps its name", async () => {
  const host = ownLocalHost({ NETCLODE_RUNTIME: "bubblewrap", NETCLODE_IMAGES: "go=localhost/go:1" });
  const { token, ...records } = JSON.parse(readFileSync("tests/fixtures/teams-1.json", "utf8"));
  host.server.files.prepare();
  for (const [name, record] of Object.entries(records)) {
    const path = recordFilePath(host.home, { name });
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify({ version: 1, records: [record] }));
  }
  writeFileSync(
    join(host.home, "credentials.json"),
    JSON.stringify({ version: 1, masterKey: "0".repeat(64), tokens: [token] }),
  );
  cpSync("tests/fixtures/local-image-4.json", join(host.home, "sessions/jn9edrw7eagh/record.json"));
  cpSync("tests/fixtures/defaults-3.json", join(userFolders(host.env).config, "defaults.json"));

  const identities = await Identities.open(
    await LocalRecordStore.open(host.server.files),
    new Map(),
    async () => false,
  );
  expect(identities.find(records.identity)).toBe("bob@example.com");
  await host.server.start();
  expect(await host.remote(SCOPED_TOKEN).client().sessions.list()).toMatchObject([
    { name: "api", role: "watcher", image: "rust" },
  ]);
  expect((await host.run(["sessions", "create"])).stderr).toMatch(
    /no image "rust". Choose one of default, go.\n.*default for --image/,
  );
  await expect(host.client().sessions.create({ image: "Go" })).rejects.toThrow(
    /needs a container, and NETCLODE_RUNTIME is "bubblewrap"/,
  );
});
