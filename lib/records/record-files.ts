// Where a state folder keeps the records of each type, and how they are read.
import { join } from "node:path";
import * as v from "valibot";
import { readStoredJson } from "#lib/host/stored-json.js";
import type { AnyRecord, RecordType } from "./records.js";

export function recordFilePath(stateDir: string, type: { name: string }): string {
  return join(stateDir, "records", `${type.name}.json`);
}

/** Throws if the file is damaged or of a newer format. */
export function readRecordFile<Value extends AnyRecord>(stateDir: string, type: RecordType<Value>): Value[] {
  const schema = v.object({ version: v.number(), records: v.array(type.schema) });
  return readStoredJson(recordFilePath(stateDir, type), type.version, schema)?.records ?? [];
}
