// Lets a client find out whether anyone has used the session between two moments.
import { randomUUID } from "node:crypto";

export class UseMark {
  private mark = randomUUID();
  private openCalls = 0;

  /** Two results are the same only if no counted call was open at any time from the one to the other. */
  read(): string {
    return this.openCalls > 0 ? randomUUID() : this.mark;
  }

  /** Counts `call` as use. */
  async during<Result>(call: Promise<Result>): Promise<Result> {
    this.openCalls++;
    try {
      return await call;
    } finally {
      this.openCalls--;
      this.mark = randomUUID();
    }
  }
}
