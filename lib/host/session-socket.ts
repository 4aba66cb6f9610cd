// Where the `netclode` command inside a session finds that session's agent.
import { join } from "node:path";

/** It may be a link to a path that is short enough to connect to. */
export function sessionSocketPath(home: string): string {
  return join(home, ".netclode/command.sock");
}
