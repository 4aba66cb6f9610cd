// The trees of a restic repository. A tree holds the records of one folder's entries, and lies in a file called a pack.
//
// A pack is its sealed blobs, then a sealed header, then the header's length in four bytes. For each blob the header
// has a type in one byte, the sealed length in four, for a compressed blob the plain length in four, and the id in 32.
import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { decompress } from "fzstd";
// A record's inode number may be too large for JSON.parse.
import { parse, stringify } from "lossless-json";
import { NetclodeError } from "#lib/base/errors.js";
import { idOf, seal, unseal, writeDurably, writeJson } from "./repository-files.js";

// The bits of a blob's type.
const TREE = 1;
const COMPRESSED = 2;
const ID_BYTES = 32;
/** That of one blob, sealed. */
const MIN_HEADER_BYTES = 69;

/** An entry's record. It has more fields, which pass through untouched. */
export interface TreeNode {
  /** Escaped as in a string of Go's. */
  name: string;
  /** A folder's tree. */
  subtree?: string;
}

interface Place {
  pack: string;
  offset: number;
  length: number;
  isCompressed: boolean;
}

export class Trees {
  private readonly places = new Map<string, Place>();
  /** Sealed, by their ids. */
  private readonly added = new Map<string, Buffer>();

  constructor(private readonly repository: string) {
    // The packs' headers say the same as restic's index, and are far quicker to read.
    for (const name of readdirSync(join(repository, "data"), { recursive: true, encoding: "utf8" })) {
      if (/\/[0-9a-f]{64}$/.test(name)) this.findTreesIn(join(repository, "data", name));
    }
  }

  read(id: string): TreeNode[] {
    const place = this.places.get(id);
    if (place) {
      const stored = unseal(readPart(place.pack, place.offset, place.length));
      const plain = place.isCompressed ? Buffer.from(decompress(stored)) : stored;
      if (idOf(plain) === id) return (parse(`${plain}`) as { nodes: TreeNode[] }).nodes;
    }
    throw new NetclodeError("failed", `The session's snapshots are damaged: restic's tree ${id} cannot be read.`);
  }

  /** Returns the id of the new tree, which `save` will store. */
  add(nodes: TreeNode[]): string {
    const plain = Buffer.from(`${stringify({ nodes })}\n`);
    const id = idOf(plain);
    this.added.set(id, seal(plain));
    return id;
  }

  /** Writes the added trees as one pack, and then the index file by which restic finds them. */
  async save(): Promise<void> {
    const blobs: object[] = [];
    const header: Buffer[] = [];
    let offset = 0;
    for (const [id, { length }] of this.added) {
      blobs.push({ id, type: "tree", offset, length });
      header.push(Buffer.of(TREE), fourBytes(length), Buffer.from(id, "hex"));
      offset += length;
    }
    const sealedHeader = seal(Buffer.concat(header));
    const pack = Buffer.concat([...this.added.values(), sealedHeader, fourBytes(sealedHeader.length)]);
    const id = idOf(pack);
    await writeDurably(join(this.repository, "data", id.slice(0, 2)), id, pack);
    await writeJson(join(this.repository, "index"), { packs: [{ id, blobs }] });
  }

  /** It passes over a pack that has been cut short. `read` says so if a tree is missing for that. */
  private findTreesIn(pack: string): void {
    const headerEnd = statSync(pack).size - 4;
    const headerLength = headerEnd > 0 ? readPart(pack, headerEnd, 4).readUInt32LE() : 0;
    if (headerLength < MIN_HEADER_BYTES || headerLength > headerEnd) return;
    const header = unseal(readPart(pack, headerEnd - headerLength, headerLength));
    // A pack holds either trees or the contents of files.
    if (!(header.readUInt8() & TREE)) return;
    let offset = 0;
    for (let at = 0; at < header.length; ) {
      const isCompressed = Boolean(header.readUInt8(at) & COMPRESSED);
      const length = header.readUInt32LE(at + 1);
      const idAt = at + (isCompressed ? 9 : 5);
      at = idAt + ID_BYTES;
      this.places.set(header.toString("hex", idAt, at), { pack, offset, length, isCompressed });
      offset += length;
    }
  }
}

function readPart(path: string, offset: number, length: number): Buffer {
  const part = Buffer.alloc(length);
  const fd = openSync(path, "r");
  try {
    readSync(fd, part, 0, length, offset);
  } finally {
    closeSync(fd);
  }
  return part;
}

function fourBytes(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}
