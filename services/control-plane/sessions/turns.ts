// Runs the tasks of one key one after another.

export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(task);
    const settled = result
      .catch(() => {})
      .then(() => {
        if (this.last.get(key) === settled) this.last.delete(key);
      });
    this.last.set(key, settled);
    return result;
  }

  /** Resolves when every task taken so far has ended. */
  async settled(): Promise<void> {
    await Promise.all(this.last.values());
  }
}
