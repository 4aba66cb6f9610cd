// The restic commands that the copier uses. Each works with restic 0.14 and later.
import { existsSync, lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { linesOf, outputOf, type ProgramOptions } from "../program.js";
import { PASSWORD } from "./empty-repository.js";
import { takeGrafted } from "./graft/graft.js";
import { parseSavedEntry, type SavedEntry } from "./saved-entry.js";

/** restic's exit code for a snapshot that lacks some files. */
const INCOMPLETE = 3;
/** A copier that is not root cannot give a file away, or set every extended attribute. The count of errors comes last. */
const HARMLESS_IN_RESTORE = /^ignoring error for .*(: lchown |xattr\.)|There were \d+ errors|^$/i;
/** A package manager's program, and how it installs restic. */
const INSTALLERS = [
  ["/usr/bin/dnf", "sudo dnf install restic"],
  ["/usr/bin/pacman", "sudo pacman -S restic"],
  ["/usr/bin/zypper", "sudo zypper install restic"],
  ["/sbin/apk", "sudo apk add restic"],
] as const;

/** The fields of `restic snapshots --json` that matter here. */
export interface ResticSnapshot {
  id: string;
  time: string;
  tags?: string[];
}

export interface BackupOptions {
  tags: string[];
  /** The snapshot whose unchanged files need not be read again. */
  parent: string | undefined;
  /** Paths in the home. */
  exclude: readonly string[];
  /** Paths of folders that are just as they were in `parent`. restic does not go through them. */
  unchanged: string[];
  signal: AbortSignal;
  onProgress(files: number, bytes: number): void;
  /** Takes each path in the home that is there but could not be read. */
  onUnreadable(path: string): void;
}

export class Restic {
  constructor(
    private readonly program: string,
    readonly repository: string,
    /** For restic's temporary files. */
    private readonly tempFolder: string,
  ) {}

  hasRepository(): boolean {
    return existsSync(join(this.repository, "config"));
  }

  /** Throws, with the command that installs restic, if it is missing. */
  async requireInstalled(): Promise<void> {
    await outputOf(this.program, ["version"], {}).catch(explainMissing);
  }

  async snapshots(): Promise<ResticSnapshot[]> {
    return JSON.parse(await this.run(["snapshots", "--json", "--no-lock"])) ?? [];
  }

  /** Stores all of `home`, under paths relative to it. */
  async backup(home: string, options: BackupOptions): Promise<void> {
    const { parent, exclude, unchanged } = options;
    if (!parent || unchanged.length === 0) return this.runBackup(home, options);
    await takeGrafted({
      repository: this.repository,
      scratch: this.tempFolder,
      parent,
      skipped: unchanged,
      takePartial: (standIn) =>
        new Restic(this.program, standIn, this.tempFolder).runBackup(home, {
          ...options,
          exclude: [...exclude, ...unchanged],
        }),
    });
  }

  /** Yields `path` and all that is in it: each folder before its entries, and those in the order of their bytes. */
  async *entries(id: string, path: string, signal?: AbortSignal): AsyncGenerator<SavedEntry, void> {
    for await (const line of this.lines(["ls", "--json", "--no-lock", "--recursive", id, `/${path}`], { signal })) {
      const entry = parseSavedEntry(line);
      if (entry && (path === "" || `${entry.path}/`.startsWith(`${path}/`))) yield entry;
    }
  }

  /** Writes `paths`, or with none the whole snapshot, into the folder `target`. */
  async restore(id: string, target: string, paths: string[], signal?: AbortSignal): Promise<void> {
    const includes = paths.map((path) => `--include=${patternFor(`/${path}`)}`);
    const args = ["restore", "--no-lock", "--quiet", id, "--target", target, ...includes];
    await this.run(args, { signal, isHarmless: (line) => HARMLESS_IN_RESTORE.test(line), partialExitCode: 1 });
  }

  async forget(ids: string[]): Promise<void> {
    await this.run(["forget", "--quiet", ...ids]);
  }

  /** Deletes the data that no snapshot uses. Of the packs that are partly used, it rewrites up to `repackBytes`. */
  async prune(repackBytes: number): Promise<void> {
    await this.run(["prune", "--quiet", "--max-repack-size", `${Math.floor(repackBytes)}`]);
  }

  private async runBackup(home: string, options: BackupOptions): Promise<void> {
    const { tags, parent, exclude, signal, onProgress, onUnreadable } = options;
    const args = ["backup", "--json", "--host", "netclode", ...tags.map((tag) => `--tag=${tag}`)];
    if (parent) args.push("--parent", parent);
    for (const path of exclude) args.push(`--exclude=${patternFor(join(home, path))}`);
    const startedAt = Date.now();
    const isHarmless = (line: string): boolean => {
      if (line.includes("at least one source file could not be read")) return true;
      if (!line.startsWith("{")) return /^(warning|$)/i.test(line);
      const { item, during } = JSON.parse(line) as { item?: string; during?: string };
      if (item === undefined) return false;
      const path = resolve(home, item);
      // The scan only counts files. It meets the same faults as the backup does.
      if (during !== "scan" && !hasChangedSince(path, startedAt)) onUnreadable(path.slice(home.length + 1));
      return true;
    };
    const how = { cwd: home, signal, isHarmless, partialExitCode: INCOMPLETE };
    for await (const line of this.lines([...args, "."], how)) {
      if (!line.includes('"message_type":"status"')) continue;
      const status = JSON.parse(line.slice(line.indexOf("{"))) as { files_done?: number; bytes_done?: number };
      onProgress(status.files_done ?? 0, status.bytes_done ?? 0);
    }
  }

  private async run(args: string[], options: ProgramOptions = {}): Promise<string> {
    let output = "";
    for await (const line of this.lines(args, options)) output += line;
    return output;
  }

  private async *lines(args: string[], options: ProgramOptions): AsyncGenerator<string, void> {
    const env = {
      RESTIC_REPOSITORY: this.repository,
      RESTIC_PASSWORD: PASSWORD,
      RESTIC_PROGRESS_FPS: "4",
      TMPDIR: this.tempFolder,
    };
    try {
      yield* linesOf(this.program, ["--no-cache", ...args], { ...options, env });
    } catch (error) {
      explainMissing(error);
    }
  }
}

/** A pattern that matches just this path. restic lists each byte that is not UTF-8 as U+FFFD, and `?` matches one. */
function patternFor(path: string): string {
  return path.replace(/[\\*?[\]]/g, "\\$&").replaceAll("\uFFFD", "?");
}

/** Programs in the sandbox go on while restic reads, so files come and go under it. */
function hasChangedSince(path: string, time: number): boolean {
  try {
    return lstatSync(path).ctimeMs >= time;
  } catch (error) {
    return hasCode(error, "ENOENT", "ENOTDIR");
  }
}

function explainMissing(error: unknown): never {
  if (!hasCode(error, "ENOENT")) throw error;
  const onLinux = INSTALLERS.find(([manager]) => existsSync(manager))?.[1] ?? "sudo apt install restic";
  const command = process.platform === "darwin" ? "brew install restic" : onLinux;
  throw new NetclodeError("unsupported", `Snapshots need restic, which is not installed. Run: ${command}`);
}
