// The tools that read, write and list a session's files.
import * as z from "zod";
import type { Session } from "#clients/sdk/api.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { type Excerpt, readRange } from "../bounds/excerpts.js";
import { shorten } from "../bounds/lists.js";
import { textOf } from "../bounds/text.js";
import { type Call, defineTool, MARKS } from "../tool.js";
import { INPUT, OUTPUT } from "./fields.js";

const PATH = z.string().min(1).describe("In the session: relative to the workspace, absolute, or starting with ~.");
const ENCODING = z.enum(["utf8", "base64"]).default("utf8").describe("Use base64 for a file that is not UTF-8 text.");

const readFile = defineTool({
  name: "read_file",
  description: "Reads a file of a session, or a part of a large one.",
  annotations: MARKS.reads,
  input: { session: INPUT.session, path: PATH, offset: INPUT.byteOffset, maxBytes: INPUT.maxBytes, encoding: ENCODING },
  output: {
    content: z.string(),
    offset: z.int().describe("Where `content` starts. It is later than you asked if that was inside a character."),
    nextOffset: OUTPUT.nextOffset,
    sizeBytes: z.int().nullable().describe("Of the whole file. Null unless the path is relative to the workspace."),
  },
  async run({ session, path, offset, maxBytes, encoding }, call) {
    const found = await call.reach.findRunning(session, call.signal);
    const { sizeBytes, ...excerpt } = await readPart(call, found, path, offset, maxBytes);
    if (encoding === "base64") {
      const nextOffset = excerpt.hasMore ? excerpt.offset + excerpt.bytes.length : null;
      return { content: excerpt.bytes.toString("base64"), offset: excerpt.offset, nextOffset, sizeBytes };
    }
    const part = textOf(excerpt);
    if (part.isBinary) {
      throw new NetclodeError("invalid", `${shorten(path)} is not UTF-8 text. Read it with the encoding "base64".`);
    }
    return { content: part.text, offset: part.offset, nextOffset: excerpt.hasMore ? part.end : null, sizeBytes };
  },
});

/** Only the workspace can be read from an offset. Any other file is streamed from its start. */
async function readPart(
  { client, signal }: Call,
  session: Session,
  path: string,
  offset: number,
  length: number,
): Promise<Excerpt & { sizeBytes: number | null }> {
  if (!path.startsWith("~")) {
    try {
      const { data, sizeBytes } = await client.workspace.read(session, path, {
        offset,
        length,
        keepPaused: true,
        signal,
      });
      const hasMore = offset + data.length < sizeBytes;
      return { bytes: Buffer.from(data), offset: Math.min(offset, sizeBytes), hasMore, sizeBytes };
    } catch (error) {
      // This is the answer for a path that leaves the workspace, also through a symlink.
      if (!hasReason(error, "forbidden")) throw error;
    }
  }
  const excerpt = await readRange(client.files.readStream(session, path, { signal }), offset, length);
  return { ...excerpt, sizeBytes: null };
}

const writeFile = defineTool({
  name: "write_file",
  description: "Writes a whole file in a session, in place of any that is there, and makes the folders above it.",
  annotations: MARKS.destroysOnce,
  input: {
    session: INPUT.session,
    path: PATH,
    content: INPUT.content.describe("All that the file is to hold."),
    encoding: ENCODING,
    executable: z.boolean().default(false).describe("Gives it the mode 755. Otherwise an old file's mode stays."),
  },
  output: { sizeBytes: z.int() },
  async run({ session, path, content, encoding, executable }, { client, reach, signal }) {
    const bytes = encoding === "base64" ? decodeBase64(content) : Buffer.from(content);
    const found = await reach.find(session, signal);
    await client.files.write(found, path, bytes, { mode: executable ? 0o755 : undefined, signal });
    return { sizeBytes: bytes.length };
  },
});

/** Node would silently skip what is not base64. Line breaks and missing padding do no harm. */
function decodeBase64(text: string): Buffer {
  const bare = (base64: string): string => base64.replace(/[\s=]/g, "");
  const bytes = Buffer.from(text, "base64");
  if (bare(bytes.toString("base64")) === bare(text)) return bytes;
  throw new NetclodeError("invalid", 'The content is not base64. For text, use the encoding "utf8".');
}

const listFolder = defineTool({
  name: "list_folder",
  description: "Lists up to 200 entries of a folder in a session's workspace, folders first. Elsewhere, use exec.",
  annotations: MARKS.reads,
  input: {
    session: INPUT.session,
    path: z.string().default("").describe("Relative to the workspace. Default: the workspace itself."),
    pageToken: z.string().optional().describe("The `nextPageToken` of an earlier call."),
  },
  output: {
    entries: z.array(
      z.object({
        name: z.string(),
        kind: z.string().describe("file, folder, special, or unreachable for a link that leads nowhere or outside."),
        sizeBytes: z.number(),
        linkTarget: z.string().nullable(),
      }),
    ),
    nextPageToken: z.string().nullable().describe("Null if this is all. Otherwise pass it as `pageToken` for more."),
  },
  async run({ session, path, pageToken }, { client, reach, signal }) {
    const found = await reach.findRunning(session, signal);
    const page = await client.workspace.list(found, path, { pageToken, keepPaused: true, signal });
    const entries = page.entries.map((entry) => ({
      ...entry,
      linkTarget: entry.linkTarget && shorten(entry.linkTarget),
    }));
    return { entries, nextPageToken: page.nextPageToken };
  },
});

export const FILE_TOOLS = [readFile, writeFile, listFolder];
