// What `netclode doctor` reports about a user's profile.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { useSession } from "../support/shared-session.js";

const host = useLocalHost();
const session = useSession(() => host);

test.each([
  ["exec sh\n", /^ok +Shell/m],
  ["export A=1\r\n", /^warn +Shell .*\.bash_profile has Windows line endings/m],
  ["trap - DEBUG; exec sh\n", /^FAIL +Shell .*keeps commands from running/m],
])("the profile %j gives %s, and no terminal is left", async (profile, verdict) => {
  writeFileSync(join(host.workspace(session.id), "../.bash_profile"), profile);
  expect((await host.run(["doctor", session.id, "--resolve", "localhost"])).stdout).toMatch(verdict);
  expect(await host.client().terminals.list(session.id)).toEqual([]);
});
