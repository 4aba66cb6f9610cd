// A mutex for each key: tasks with the same key run one at a time, in the order in which they came.

export class KeyedMutex {
  /** For each key that is locked, a promise that resolves when its last task has released the lock. */
  private readonly lastRelease = new Map<string, Promise<void>>();

  /** Runs `task` while holding the lock of `key`. The lock is released whether the task succeeds or fails. */
  run<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const acquired = this.lastRelease.get(key) ?? Promise.resolve();
    const result = acquired.then(task);
    const released: Promise<void> = result
      .catch(() => {})
      .then(() => {
        const hasWaiters = this.lastRelease.get(key) !== released;
        if (!hasWaiters) this.lastRelease.delete(key);
      });
    this.lastRelease.set(key, released);
    return result;
  }

  /** Resolves when every task that is running or waiting now has ended. */
  async settled(): Promise<void> {
    await Promise.all(this.lastRelease.values());
  }
}
