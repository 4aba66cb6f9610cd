// Gives a home its workspace back after an `rm -rf`, where a snapshot needs one.
import { mkdirSync } from "node:fs";
import type { Folder } from "./folder.js";
import { WORKSPACE } from "./scope.js";

export async function makeWorkspaceIfMissing(home: Folder): Promise<void> {
  if (home.statOf(WORKSPACE)) return;
  home.change(() => mkdirSync(home.pathOf(WORKSPACE)));
  await home.enter(WORKSPACE, async (workspace) => workspace.setOwnership({ ...home.ownership(), mode: 0o755 }));
}

/** restic refuses to store an empty home, and it passes over sockets. */
export async function makeWorkspaceIfHomeIsEmpty(home: Folder): Promise<void> {
  if (home.names().every((name) => home.statOf(name)?.isSocket())) await makeWorkspaceIfMissing(home);
}
