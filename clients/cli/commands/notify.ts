// netclode notify: tells the user something, from inside a session.
import type { Command } from "commander";
import { NetclodeError } from "#lib/base/errors.js";
import { examples } from "./shared/help-examples.js";
import { type SessionAccess, withOwnSession } from "./shared/own-session.js";

export function addNotify(program: Command, access: SessionAccess): void {
  program
    .command("notify")
    .description("inside a session: mark it as done with a message, and notify you unless you are looking")
    .argument("<message...>", "what to say")
    .showHelpAfterError("Put -- before a message that starts with a dash.")
    .addHelpText("after", examples("notify 'The tests pass'"))
    .action(async (words: string[]) => {
      const socket = access.ownSocket();
      if (!socket) {
        const advice = "Run it in a terminal or a job there, or as: netclode exec SESSION -- netclode notify MESSAGE";
        throw new NetclodeError("invalid", `\`notify\` works only inside a session. ${advice}`);
      }
      const terminal = process.env.NETCLODE_TERMINAL;
      await withOwnSession(socket, (own, signal) => own.notify(words.join(" "), { terminal, signal }));
    });
}
