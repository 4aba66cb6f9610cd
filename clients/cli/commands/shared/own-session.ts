// How a command reaches a session: the one that it runs inside, or one that the user names.
import type { Command } from "commander";
import type { Jobs } from "#clients/sdk/api.js";
import type { OwnSession } from "#clients/sdk/node/own-session.js";
import { interruptible } from "../../console/interruption.js";
import { waitReporter } from "../../console/progress.js";

/** The full CLI and the small one inside a session each have their own. */
export interface SessionAccess {
  /** Set for the small CLI, whose help then leaves the session out. */
  isOwnOnly: boolean;
  /** The socket of the session that this process runs inside, if it does. */
  ownSocket(): string | undefined;
  withNamed(command: Command, session: string, use: (jobs: Jobs, signal: AbortSignal) => Promise<void>): Promise<void>;
}

export function withOwnSession<Result>(
  socket: string,
  use: (own: OwnSession, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return interruptible(async (signal) => {
    const { OwnSession } = await import("#clients/sdk/node/own-session.js");
    const own = new OwnSession(socket, waitReporter());
    try {
      return await use(own, signal);
    } finally {
      own.close();
    }
  });
}
