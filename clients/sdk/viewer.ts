// Someone who is attached to a terminal.
import { printable } from "#lib/base/printable.js";
import type { Viewer as ViewerMessage } from "#proto/netclode/v1/terminal_pb.js";

export interface Viewer {
  /** A user's name, or "link:" and the id of a link. */
  user: string;
  readOnly: boolean;
}

/** The names come through the sandbox, so they are made safe to print. */
export function toViewers(messages: ViewerMessage[]): Viewer[] {
  return messages.map(({ user, readOnly }) => ({ user: printable(user, 64), readOnly }));
}

/** Such as "ada, bob (watching), 2 links". */
export function describeViewers(viewers: Viewer[]): string {
  const users = viewers.filter(({ user }) => !user.startsWith("link:"));
  const names = users.map(({ user, readOnly }) => (readOnly ? `${user} (watching)` : user));
  const links = viewers.length - users.length;
  if (links > 0) names.push(links === 1 ? "a link" : `${links} links`);
  return names.join(", ");
}
