// Which users are attached to a terminal.

export interface Presence {
  user: string;
  /** True unless one of the user's viewers can type. */
  readOnly: boolean;
}

/** Each user once, in the order in which they came. A control plane of an earlier release names no users. */
export function presenceOf(attached: readonly { user: string; isReadOnly: boolean }[]): Presence[] {
  const users = new Set(attached.map(({ user }) => user).filter(Boolean));
  return [...users].map((user) => ({
    user,
    readOnly: attached.every((client) => client.user !== user || client.isReadOnly),
  }));
}
