// The records of one type, held in memory and saved whole at each write. No other process writes their file.
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import {
  type AnyRecord,
  encodeRecord,
  type RecordListener,
  type Records,
  type RecordType,
} from "#lib/records/records.js";

export class RecordFile<Value extends AnyRecord> implements Records<Value> {
  private readonly writes = new KeyedMutex();
  private readonly listeners = new Set<RecordListener<Value>>();
  private records: Map<string, Value>;

  constructor(
    private readonly type: RecordType<Value>,
    stored: Value[],
    private readonly save: (records: Value[]) => Promise<void>,
  ) {
    this.records = new Map(stored.map((record) => [record.id, record]));
  }

  list(): Value[] {
    return [...this.records.values()];
  }

  get(id: string): Value | undefined {
    return this.records.get(id);
  }

  async find(id: string): Promise<Value | undefined> {
    return this.records.get(id);
  }

  fetch(id: string): Promise<Value | undefined> {
    return this.find(id);
  }

  add(record: Value): Promise<void> {
    return this.writes.run(this.type.name, async () => {
      if (!this.records.has(record.id)) await this.write(record.id, record);
    });
  }

  update(id: string, change: (record: Value) => Value): Promise<Value | undefined> {
    return this.writes.run(this.type.name, async () => {
      const current = this.records.get(id);
      if (current) await this.write(id, { ...change(current), id });
      return this.records.get(id);
    });
  }

  remove(id: string): Promise<boolean> {
    return this.writes.run(this.type.name, async () => {
      if (!this.records.has(id)) return false;
      await this.write(id, undefined);
      return true;
    });
  }

  watch(listener: RecordListener<Value>): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Memory changes only once the file has, so a write that fails changes nothing. */
  private async write(id: string, record: Value | undefined): Promise<void> {
    const changed = new Map(this.records);
    if (record) changed.set(id, JSON.parse(encodeRecord(this.type, record)));
    else changed.delete(id);
    await this.save([...changed.values()]);
    this.records = changed;
    for (const listener of this.listeners) listener(id, changed.get(id));
  }
}
