// Sends a local project to a session, as the parts of one import.
import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type BytePath, toBytePath, toFsPath } from "#lib/archive/entry.js";
import { packTree } from "#lib/archive/pack.js";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatBytes } from "#lib/base/units.js";
import type { Git } from "#lib/git/git.js";
import { statInTree } from "#lib/git/working-tree.js";
import type { ClientStream } from "#lib/rpc/stream.js";
import { BULK_FRAME_BYTES, KIB } from "#proto/limits.js";
import { type ImportProjectRequestSchema, ProjectService } from "#proto/netclode/v1/project_pb.js";
import type { Rpc } from "../../transport/rpc.js";
import { type OutgoingRepository, readRepository } from "./outgoing-repository.js";
import type { ProjectOptions } from "./project-options.js";
import type { ProjectSource } from "./project-source.js";

const { importProject } = ProjectService.method;
/** The limit that Git LFS sets on a pointer's size. */
const MAX_POINTER_BYTES = KIB;

type Frame = NonNullable<MessageInitShape<typeof ImportProjectRequestSchema>["frame"]>;

export interface OutgoingProject {
  source: ProjectSource;
  /** The top repository, which has been read while the session started. */
  top: Promise<OutgoingRepository>;
  scratchFolder: string;
}

/** Returns the project's folder in the workspace. */
export async function sendProject(
  rpc: Rpc,
  session: string,
  project: OutgoingProject,
  options: ProjectOptions,
): Promise<string> {
  const stream = await rpc.open(importProject, { isBulk: true, signal: options.signal });
  try {
    stream.send({ session, frame: { case: "name", value: project.source.name } });
    // Reading at the same time brings the agent's error at once, and keeps its heartbeats from piling up.
    const [name] = await Promise.all([readName(stream), new ProjectSender(stream, project, options).send()]);
    return name;
  } finally {
    stream.channel.abort();
  }
}

async function readName(stream: ClientStream<typeof importProject>): Promise<string> {
  for await (const { name } of stream) if (name) return printable(name, 300);
  throw new NetclodeError("internal", "The import has ended without saying where the project is.");
}

class ProjectSender {
  private sentBytes = 0;
  private repositoryCount = 0;

  constructor(
    private readonly stream: ClientStream<typeof importProject>,
    private readonly project: OutgoingProject,
    private readonly options: ProjectOptions,
  ) {}

  async send(): Promise<void> {
    const { git, name, included } = this.project.source;
    this.options.onCopyProgress?.(`Reading ${name}`);
    await this.sendRepository("", git, await this.project.top);
    for (const path of included)
      await this.sendTree({ case: "includedPath", value: path }, join(git.folder, path), posix.join(name, path));
    this.options.onCopyProgress?.(`Writing the files of ${name}`);
    this.stream.send({ frame: { case: "finish", value: {} } });
    this.stream.channel.end();
  }

  private async sendRepository(path: string, git: Git, repository: OutgoingRepository): Promise<void> {
    const { header, gitFolder, lfsFiles, pack, packedPercent, innerPaths } = repository;
    const label = posix.join(this.project.source.name, path);
    await this.sendTree({ case: "repository", value: { ...header, path } }, gitFolder, label);
    for await (const lfsFile of lfsFiles) await this.sendLfsFile(git, lfsFile, label);
    await this.sendPart({ case: "pack", value: {} }, async () => {
      for await (const data of pack) await this.sendData(data, label, packedPercent());
    });
    for (const innerPath of innerPaths) {
      const inner = git.in(join(git.folder, innerPath));
      this.repositoryCount++;
      const scratchFolder = join(this.project.scratchFolder, `${this.repositoryCount}`);
      const innerRepository = await readRepository({ git: inner, isPlain: false }, scratchFolder);
      await this.sendRepository(posix.join(path, innerPath), inner, innerRepository);
    }
  }

  /** A file whose contents were never fetched is still a pointer, which the pack holds already. */
  private async sendLfsFile(git: Git, path: BytePath, label: string): Promise<void> {
    const stats = statInTree(git, path);
    if (!stats?.isFile() || stats.size === 0) return;
    const file = toFsPath(`${toBytePath(git.folder)}/${path}`);
    if (stats.size <= MAX_POINTER_BYTES && (await readFile(file, "latin1")).startsWith("version https://git-lfs"))
      return;
    await this.sendPart({ case: "lfsFile", value: {} }, async () => {
      for await (const data of createReadStream(file)) await this.sendData(data, label);
    });
  }

  private sendTree(header: Frame, path: string, label: string): Promise<void> {
    const skipped = (message: string, failed: boolean): void => {
      if (failed) throw new NetclodeError("failed", printable(message));
      this.options.onWarning?.(printable(message));
    };
    return this.sendPart(header, () => packTree(path, { write: (data) => this.sendData(data, label), skipped }));
  }

  private async sendPart(header: Frame, sendAllData: () => Promise<void>): Promise<void> {
    await this.stream.write({ frame: header });
    await sendAllData();
    await this.stream.write({ frame: { case: "partEnd", value: {} } });
  }

  private async sendData(data: Uint8Array, label: string, percent?: number): Promise<void> {
    for (let at = 0; at < data.length; at += BULK_FRAME_BYTES)
      await this.stream.write({ frame: { case: "data", value: data.subarray(at, at + BULK_FRAME_BYTES) } });
    this.sentBytes += data.length;
    const share = percent === undefined ? "" : `${percent}% `;
    this.options.onCopyProgress?.(`Sending ${label}: ${share}(${formatBytes(this.sentBytes)})`);
  }
}
