// What has changed in the projects since their bases, as a patch or as a list of files.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type BytePath, toText } from "#lib/archive/entry.js";
import {
  type ChangedFileSchema,
  DiffFormat,
  type DiffProjectRequest,
  type DiffProjectResponseSchema,
} from "#proto/netclode/v1/project_pb.js";
import { goneMessage, hasGone, withPresentState } from "./present-state.js";
import type { Projects } from "./projects.js";

type Frame = NonNullable<MessageInitShape<typeof DiffProjectResponseSchema>["frame"]>;

export async function diffProject(
  projects: Projects,
  { project, format }: DiffProjectRequest,
  send: (frame: Frame) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const chosen = projects.choose(project);
  for (const repository of chosen.flatMap((record) => projects.repositoriesOf(record))) {
    const folder = chosen.length > 1 ? repository.name : repository.path;
    const prefix = folder && `${folder}/`;
    if (prefix && hasGone(repository)) {
      await send({ case: "warning", value: goneMessage(repository) });
      continue;
    }
    await withPresentState(projects, repository, signal, async ({ git, tree, warnings }) => {
      const diff = (...options: string[]): string[] => ["diff-tree", "-r", "-M", ...options, repository.base, tree];
      if (format === DiffFormat.FILES) {
        for await (const value of changedFiles(git.records(diff("--numstat", "-z")), prefix))
          await send({ case: "file", value });
      } else {
        const form = format === DiffFormat.TEXT ? "--patch" : "--binary";
        const patch = git.output(diff(form, `--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`));
        for await (const value of patch) await send({ case: "patch", value });
      }
      for (const value of warnings) await send({ case: "warning", value });
    });
  }
}

/** Reads the output of `--numstat -z`, in which a rename's record has no path, and is followed by its two. */
async function* changedFiles(
  records: AsyncGenerator<BytePath>,
  prefix: string,
): AsyncGenerator<MessageInitShape<typeof ChangedFileSchema>> {
  const nextPath = async (): Promise<string> => prefix + toText((await records.next()).value ?? "");
  for await (const record of records) {
    const [, added = "", removed = "", path = ""] = /^(\S+)\t(\S+)\t(.*)$/s.exec(record) ?? [];
    const counts = { addedLines: Number(added) || 0, removedLines: Number(removed) || 0, isBinary: added === "-" };
    if (path) yield { ...counts, path: prefix + toText(path) };
    else yield { ...counts, oldPath: await nextPath(), path: await nextPath() };
  }
}
