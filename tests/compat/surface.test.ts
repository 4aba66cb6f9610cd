// What each release offered is still there, and nothing newer can be ignored by it without a word.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FEATURES } from "#proto/features.js";
import { type Build, RELEASES, TODAY } from "./support/builds.js";

/** Each request field that is newer than the first release: the feature that the SDK requires before it sets it. */
const REFUSED_BY_OLDER_SERVERS = {
  "DeleteSessionRequest.only_if_never_ready": "guarded-delete",
  "ListTerminalsRequest.all": "terminal-set-up",
  "CreateSessionRequest.fork": "forks",
  "CreateSessionRequest.allow": "network",
  "CreateSessionRequest.secrets": "network",
  "ForkSource.session": "forks",
  "ForkSource.snapshot": "forks",
  "CreateSnapshotRequest.is_for_undo": "changes",
  "RestoreSnapshotRequest.more_paths": "changes",
  "ExecRequest.open": "exec-resume",
  "ExecRequest.resume": "exec-resume",
  "ExecRequest.acknowledged": "exec-resume",
  "ExecOpen.id": "exec-resume",
  "ExecOpen.wait_ms": "exec-resume",
  "ExecResume.id": "exec-resume",
  "ExecResume.boot": "exec-resume",
  "ExecResume.attempt": "exec-resume",
  "ExecResume.received": "exec-resume",
  "CreateTokenRequest.session": "teams",
  "CreateTokenRequest.read_only": "teams",
  "CreateSessionRequest.image": "images",
};

/** Or else why it does no harm when an older server or agent ignores it. */
const SAFE_TO_IGNORE = {
  "AttachRequest.focus": "An old agent has no activity to hold back, and goes by the terminal's own focus reports.",
  "Open.focus": "The same.",
  "Focus.has_focus": "The same.",
  "Open.user": "Only the control plane sets it. An old agent does not tell viewers who else is attached.",
  "Open.is_watcher": "Only the control plane sets it. An old agent waits for a watcher as for any read-only viewer.",
  "Open.lacks_true_color": "The shell gets COLORTERM=truecolor, as it did before.",
  "AttachRequest.ping": "An old agent predicts nothing, and confirms input with its next heartbeat instead.",
  "AttachRequest.predict": "It is sent only to an agent that has said that it supports prediction.",
  "Predict.is_on": "The same.",
  "PrepareRequest.session_name": "An old agent sets no NETCLODE_SESSION.",
  "PrepareRequest.preview_host": "An old agent shows no previews, and says so.",
  "HoldRequest.ports": "The forward works, and gives no warning about a port that is not the session's.",
  "Size.pixel_width": "Programs see no size in pixels, as they did before.",
  "Size.pixel_height": "Programs see no size in pixels, as they did before.",
};

const load = ({ folder }: Build, path: string) => import(join(folder, path));

async function methodsOf(build: Build) {
  const files = readdirSync(join(build.folder, "proto/netclode/v1")).filter((name) => name.endsWith("_pb.ts"));
  const modules = await Promise.all(files.map((name) => load(build, `proto/netclode/v1/${name}`)));
  return modules.flatMap(Object.values).flatMap((value) => (value.kind === "service" ? value.methods : []));
}

/** As "Message.field", with the fields of the messages inside it. */
function fieldsOf(message): string[] {
  if (!message?.typeName.startsWith("netclode.")) return [];
  return message.fields.flatMap((field) => [`${message.name}.${field.name}`, ...fieldsOf(field.message)]);
}

/** Each way of spelling a command, and each of its flags. */
function spellingsOf(command, above = ""): string[] {
  return [command.name(), ...command.aliases()].flatMap((name) => {
    const path = `${above} ${name}`.trim();
    const flags = command.options.flatMap(({ long, short }) => [long, short].filter(Boolean));
    const below = command.commands.flatMap((subcommand) => spellingsOf(subcommand, path));
    return [path, ...flags.map((flag) => `${path} ${flag}`), ...below];
  });
}

describe.each(RELEASES)("since $name", (release) => {
  test("the protocol has only grown", () => {
    const buf = join(TODAY.folder, "node_modules/.bin/buf");
    expect(execFileSync(buf, ["breaking", "--against", release.folder], { encoding: "utf8" })).toBe("");
  });

  test("every command and flag is still there", async () => {
    const spellings = async (build) => spellingsOf((await load(build, "clients/cli/program.ts")).createProgram());
    const released = await spellings(release);
    expect(released).toContain("netclode sessions rm --yes");
    expect(await spellings(TODAY)).toEqual(expect.arrayContaining(released));
  });

  test("the SDK still exports every name, and has every public method", () => {
    /** From the declarations, which leave out what is internal. */
    const names = ({ folder }: Build) => {
      const types = join(folder, "dist/sdk/types");
      const files = readdirSync(types, { recursive: true }).filter((path) => path.endsWith(".d.ts"));
      const read = (path: string) => readFileSync(join(types, path), "utf8");
      const exported = files
        .filter((path) => /clients\/sdk\/(api|index|node\/index)\.d\.ts$/.test(path))
        .flatMap((path) => [...read(path).matchAll(/^export (?:type )?\{(.*?)\}/gm)])
        .flatMap(([, list]) => list.match(/\w+/g));
      const methods = files
        .flatMap((path) => [...read(path).matchAll(/^export declare class (\w+).*?^\}/gms)])
        .filter(([, name]) => exported.includes(name))
        .flatMap(([body, name]) => [...body.matchAll(/^ {4}(\w+)\(/gm)].map(([, method]) => `${name}.${method}`));
      return [...exported, ...methods];
    };
    expect(names(release)).toEqual(
      expect.arrayContaining(["CreateOptions", "Sessions.keepAwake", "Attachment.detach"]),
    );
    expect(names(TODAY)).toEqual(expect.arrayContaining(names(release)));
  });

  test("each new field of a request is either refused by an older server or safe to ignore", async () => {
    const released = await methodsOf(release);
    const known = new Set(released.flatMap(({ input }) => fieldsOf(input)));
    // A whole method that is new gives "unsupported" by itself.
    const shared = (await methodsOf(TODAY)).filter((method) => released.some((old) => `${old}` === `${method}`));
    const added = shared.flatMap(({ input }) => fieldsOf(input)).filter((field) => !known.has(field));
    if (release === RELEASES[0]) expect(added).toContain("Size.pixel_width");
    expect(added.filter((field) => !(field in REFUSED_BY_OLDER_SERVERS || field in SAFE_TO_IGNORE))).toEqual([]);
    expect(Object.keys(FEATURES)).toEqual(expect.arrayContaining(Object.values(REFUSED_BY_OLDER_SERVERS)));
  });
});
