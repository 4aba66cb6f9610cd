// The tool that shows what a session has changed, in its project or since a snapshot.
import * as z from "zod";
import type { ChangedFile } from "#clients/sdk/api.js";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { readRange } from "../bounds/excerpts.js";
import { collectWarnings } from "../bounds/lists.js";
import { textOf } from "../bounds/text.js";
import { defineTool, MARKS } from "../tool.js";
import { INPUT, OUTPUT } from "./fields.js";

export const DIFF_TOOL = defineTool({
  name: "diff",
  description:
    "Shows as a patch what a session has changed in its project since that was copied in or cloned, committed or " +
    "not. With `snapshot`, it compares the whole workspace with that instead, and needs no project. Binary files are " +
    "only named. Each call compares anew, so offsets hold only while the files stay as they are.",
  annotations: MARKS.reads,
  input: {
    session: INPUT.session,
    stat: z.boolean().default(false).describe("Gives a line for each file, with its counts, instead of the patch."),
    project: z.string().optional().describe("Which folder of the workspace, if there are several projects."),
    snapshot: INPUT.snapshot.optional().describe("The name of a snapshot to compare with."),
    path: z.string().optional().describe("With `snapshot`: only this file or folder of the workspace."),
    offset: INPUT.byteOffset,
    maxBytes: INPUT.maxBytes,
  },
  output: {
    text: z.string().describe("Empty if nothing has changed. Bytes that are not UTF-8 become U+FFFD."),
    nextOffset: OUTPUT.nextOffset,
    warnings: OUTPUT.warnings,
  },
  async run({ session, stat, project, snapshot, path, offset, maxBytes }, { client, reach, signal, onProgress }) {
    const { warnings, onWarning } = collectWarnings();
    let parts: AsyncIterable<Uint8Array>;
    if (snapshot === undefined) {
      if (path !== undefined) throw new NetclodeError("invalid", "`path` needs `snapshot`. Or run git diff with exec.");
      const found = await reach.findRunning(session, signal);
      const options = { project, binary: false, keepPaused: true, onWarning, signal };
      parts = stat ? linesOf(client.projects.changes(found, options)) : client.projects.diff(found, options);
    } else {
      if (project !== undefined) throw new NetclodeError("invalid", "With `snapshot`, give the folder as `path`.");
      const found = await reach.find(session, signal);
      const options = { path, binary: false, onProgress, onWarning, signal };
      parts = stat
        ? linesOf(client.snapshots.review(found, snapshot, options))
        : client.snapshots.patch(found, snapshot, options);
    }
    const excerpt = await readRange(parts, offset, maxBytes);
    const { text, end } = textOf(excerpt);
    return { text, nextOffset: excerpt.hasMore ? end : null, warnings };
  },
});

async function* linesOf(files: AsyncIterable<ChangedFile>): AsyncGenerator<Uint8Array> {
  for await (const { path, oldPath, addedLines, removedLines, binary } of files) {
    const counts = binary ? "binary" : `+${addedLines} -${removedLines}`;
    const name = oldPath === null ? path : `${oldPath} => ${path}`;
    yield Buffer.from(`${counts} ${printable(name)}\n`);
  }
}
