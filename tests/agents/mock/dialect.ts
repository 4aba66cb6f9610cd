// What the mock API needs to know of one vendor's protocol.

/** The model's part in a turn: it says something, or asks to run a shell command. */
export type Reply = { text: string } | { command: string };

export interface Dialect {
  /** Matches the paths that the model is asked at. */
  path: RegExp;
  /** Whether the request is a step of the user's turn, and not a side question such as for the conversation's title. */
  isTurn(request): boolean;
  /** The server-sent events that make up a reply. `id` is new each time. */
  events(reply: Reply, id: string): object[];
}
