// The tools that take, list, restore and delete snapshots.
import * as z from "zod";
import { collectWarnings, pageOf } from "../bounds/lists.js";
import { defineTool, MARKS } from "../tool.js";
import { INPUT, OUTPUT } from "./fields.js";

const SNAPSHOT = z.object({
  name: z.string(),
  createdAt: z.string(),
  automatic: z.boolean().describe("Whether netclode took it, after a turn or before a restore."),
});

const createSnapshot = defineTool({
  name: "create_snapshot",
  description: "Records all of a session's files, for a later diff, restore_snapshot or fork_session.",
  annotations: MARKS.adds,
  input: {
    session: INPUT.session,
    name: z.string().optional().describe("What to call the snapshot. Default: a generated name."),
  },
  output: { snapshot: SNAPSHOT, warnings: OUTPUT.warnings },
  async run({ session, name }, { client, reach, signal, onProgress }) {
    const { warnings, onWarning } = collectWarnings();
    const found = await reach.find(session, signal);
    return { snapshot: await client.snapshots.create(found, { name, onProgress, onWarning, signal }), warnings };
  },
});

const listSnapshots = defineTool({
  name: "list_snapshots",
  description: "Lists a session's snapshots, oldest first.",
  annotations: MARKS.reads,
  input: { session: INPUT.session, offset: INPUT.itemOffset },
  output: { snapshots: z.array(SNAPSHOT), nextOffset: OUTPUT.nextOffset, warnings: OUTPUT.warnings },
  async run({ session, offset }, { client, reach, signal }) {
    const { warnings, onWarning } = collectWarnings();
    const snapshots = await client.snapshots.list(await reach.find(session, signal), { onWarning, signal });
    const { items, nextOffset } = pageOf(snapshots, offset);
    return { snapshots: items, nextOffset, warnings };
  },
});

const restoreSnapshot = defineTool({
  name: "restore_snapshot",
  description:
    "Puts a session's workspace back as a snapshot has it, which overwrites changes and removes newer files. It " +
    "first takes a snapshot that undoes this. Once files begin to change, a cancellation does not stop it.",
  annotations: MARKS.destroys,
  input: {
    session: INPUT.session,
    snapshot: INPUT.snapshot.describe("The snapshot's name."),
    paths: z.array(z.string()).min(1).optional().describe("Only these files or folders of the workspace."),
    home: z.boolean().default(false).describe("Restores the whole home instead, which ends the session's programs."),
  },
  output: {
    undo: SNAPSHOT.nullable().describe("To undo the restore, restore this with the same `paths` or `home`."),
    warnings: OUTPUT.warnings,
  },
  async run({ session, snapshot, paths, home }, { client, reach, signal, onProgress }) {
    const { warnings, onWarning } = collectWarnings();
    const options = { path: paths, home, onProgress, onWarning, signal };
    const { undo } = await client.snapshots.restore(await reach.find(session, signal), snapshot, options);
    return { undo, warnings };
  },
});

const deleteSnapshot = defineTool({
  name: "delete_snapshot",
  description: "Deletes a snapshot for good. A session keeps up to 100 of those that create_snapshot takes.",
  annotations: MARKS.destroysOnce,
  input: { session: INPUT.session, snapshot: INPUT.snapshot.describe("The snapshot's name.") },
  output: { deleted: z.string().describe("The snapshot's name.") },
  async run({ session, snapshot }, { client, reach, signal }) {
    await client.snapshots.delete(await reach.find(session, signal), snapshot, { signal });
    return { deleted: snapshot };
  },
});

export const SNAPSHOT_TOOLS = [createSnapshot, listSnapshots, restoreSnapshot, deleteSnapshot];
