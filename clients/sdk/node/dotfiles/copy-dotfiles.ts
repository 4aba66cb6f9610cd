// Copies dotfiles into a session's home, without overwriting what was made or changed there.
//
// That matters for a fork, to whose ~/.bashrc an installer may have added a line. The home keeps the digests of the
// dotfiles that it was given. They tell a file that is only out of date from one that somebody has changed.
import { createHash } from "node:crypto";
import { dirname } from "node:path/posix";
import * as v from "valibot";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { DEFAULT_SHELL_FILES } from "#lib/host/default-shell-files.js";
import type { Client } from "../../client.js";
import type { Session } from "../../session.js";
import type { CallOptions, Rpc } from "../../transport/rpc.js";
import type { Dotfiles, DotfilesResult } from "./dotfiles.js";
import { uploadToHome } from "./upload-to-home.js";

const FORMAT = 1;
const DIGESTS_PATH = ".netclode/dotfiles.json";
const Versioned = v.pipe(v.string(), v.parseJson(), v.looseObject({ version: v.number() }));
/** Pairs of a path and its SHA-256. */
const Digests = v.object({ version: v.literal(FORMAT), files: v.array(v.tuple([v.string(), v.string()])) });

/** Reads paths, and prints a letter for each: a link, a folder, a file, another kind of thing, or "-" for nothing. */
const PRINT_KINDS = `cd && while IFS= read -rd '' path; do
  if [[ -L $path ]]; then printf l
  elif [[ -d $path ]]; then printf d
  elif [[ -f $path && -r $path ]]; then printf f
  elif [[ -e $path ]]; then printf o
  else printf -- -
  fi
done`;

export async function copyDotfiles(
  client: Client,
  rpc: Rpc,
  session: Session,
  dotfiles: Dotfiles,
  { signal }: CallOptions,
): Promise<DotfilesResult> {
  const home = new Home(client, session, signal);
  const given = await home.readDigests();
  const files = dotfiles.files.map((file) => ({ ...file, digest: digestOf(file.contents) }));
  // What has not changed on this machine since the last copy needs no look, whatever the session has done with it.
  const news = files.filter(({ path, digest }) => path !== DIGESTS_PATH && given.get(path) !== digest);
  if (news.length === 0) return { copied: [], kept: [] };
  const kinds = await home.kindsOf([...news.map(({ path }) => path), ...dotfiles.folderModes.keys()]);

  const mayWrite = async (path: string, digest: string): Promise<boolean> => {
    for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) {
      if (kinds.get(folder) !== "d" && kinds.get(folder) !== "-") return false;
    }
    if (kinds.get(path) !== "f") return kinds.get(path) === "-";
    const present = await home.digestOf(path);
    const byDefault = DEFAULT_SHELL_FILES.get(path);
    return [digest, given.get(path), byDefault && digestOf(byDefault)].includes(present);
  };
  const copied: Dotfiles["files"] = [];
  const kept: string[] = [];
  for (const file of news) {
    if (await mayWrite(file.path, file.digest)) {
      copied.push(file);
      given.set(file.path, file.digest);
    } else {
      kept.push(file.path);
    }
  }
  await uploadToHome(rpc, session, { ...dotfiles, files: copied }, signal);
  await home.writeDigests(given);
  return { copied: copied.map(({ path }) => path), kept };
}

/** What the copy asks of the session. Paths are relative to its home. */
class Home {
  constructor(
    private readonly client: Client,
    private readonly session: Session,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Without digests every file counts as the session's own, so a damaged record costs nothing. */
  async readDigests(): Promise<Map<string, string>> {
    const { client, session, signal } = this;
    const text = await client.files.readText(session, `~/${DIGESTS_PATH}`, { signal }).catch((error: unknown) => {
      if (hasReason(error, "not-found")) return "";
      throw error;
    });
    const stored = v.safeParse(Versioned, text);
    if (stored.success && stored.output.version > FORMAT)
      throw new NetclodeError("unsupported", `A newer netclode wrote ~/${DIGESTS_PATH}. Upgrade netclode.`);
    const digests = v.safeParse(Digests, stored.output);
    return new Map(digests.success ? digests.output.files : []);
  }

  writeDigests(digests: Map<string, string>): Promise<void> {
    const text = JSON.stringify({ version: FORMAT, files: [...digests] });
    return this.client.files.write(this.session, `~/${DIGESTS_PATH}`, text, { signal: this.signal });
  }

  /** Gives each path its letter from `PRINT_KINDS`. */
  async kindsOf(paths: string[]): Promise<Map<string, string>> {
    const stdin = paths.map((path) => `${path}\0`).join("");
    // With -p, bash reads no BASH_ENV and takes no functions from the profile.
    const argv = ["/bin/bash", "--norc", "-pc", PRINT_KINDS];
    const { code, stdout, stderr } = await this.client.exec(this.session, argv, { stdin, signal: this.signal });
    if (code !== 0 || stdout.length !== paths.length)
      throw new NetclodeError("failed", `Cannot look into the session's home. ${printable(stderr.trim(), 500)}`);
    return new Map(paths.map((path, index) => [path, stdout.charAt(index)]));
  }

  async digestOf(path: string): Promise<string> {
    const hash = createHash("sha256");
    for await (const part of this.client.files.readStream(this.session, `~/${path}`, { signal: this.signal }))
      hash.update(part);
    return hash.digest("hex");
  }
}

function digestOf(contents: Uint8Array | string): string {
  return createHash("sha256").update(contents).digest("hex");
}
