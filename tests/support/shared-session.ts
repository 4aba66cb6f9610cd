// One session for all the tests of a suite, since each costs seconds on a cluster.
import { afterAll, beforeAll, expect } from "vitest";
import type { User } from "./user.js";

export function useSession(getUser: () => User, ...createArgs: string[]) {
  const session = {
    id: "",
    /** Runs a script that must succeed, and returns its trimmed stdout. */
    sh: (script: string) => getUser().ok("exec", session.id, "--", "bash", "-ec", script),
    /** Starts a Node program that prints the port on which it listens, and leaves it running. */
    async serve(program: string) {
      const start = 'exec 3< <(node -e "$1" 2>&1); read -r port <&3; echo "$port"';
      const port = await getUser().ok("exec", session.id, "--", "bash", "-c", start, "serve", program);
      expect(port).toMatch(/^\d+$/);
      return Number(port);
    },
  };
  beforeAll(async () => {
    session.id = await getUser().ok("sessions", "create", ...createArgs);
  });
  afterAll(async () => {
    await getUser().ok("sessions", "delete", session.id, "--yes");
  });
  return session;
}
