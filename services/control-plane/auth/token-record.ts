// What is stored of a token. The token itself is not: only its hash is.
import * as v from "valibot";
import type { RecordType } from "#lib/records/records.js";

/** What narrows a token. A scoped token is never an admin's, and at most works in a session: it manages none. */
export interface TokenScope {
  /** If set, it reaches no other session. */
  sessionId?: string | undefined;
  isReadOnly: boolean;
  /** If set, it watches no other terminal. */
  terminal?: string | undefined;
  /** The token itself is the way into its session. Without this, its user must own the session or have a share. */
  isGranted: boolean;
}

/** Times are milliseconds since the epoch. */
export interface TokenRecord {
  /** Lower-case letters and digits. */
  id: string;
  /** SHA-256 of the whole token and its scope, in hex. */
  hash: string;
  /** A sign-in code is good only for getting a browser token. */
  kind: "token" | "sign-in-code";
  user: string;
  admin: boolean;
  createdAt: number;
  expiresAt?: number | undefined;
  /**
   * Set on whatever was made with another token: the first of its ancestors, however many
   * lie between. The first release reads no other field about descent.
   */
  parentId?: string | undefined;
  /** The tokens between that first one and this one, in order. The last of them made it, or its sign-in code. */
  madeBy?: string[] | undefined;
  /** Unset on a token that an admin has issued, on a browser's, and on a sign-in code. */
  madeFor?: "sign-on" | "program" | "link" | undefined;
  scope?: TokenScope | undefined;
}

export const TOKEN_RECORDS: RecordType<TokenRecord> = {
  name: "token",
  version: 1,
  schema: v.object({
    id: v.string(),
    hash: v.string(),
    kind: v.picklist(["token", "sign-in-code"]),
    user: v.string(),
    admin: v.boolean(),
    createdAt: v.number(),
    expiresAt: v.optional(v.number()),
    parentId: v.optional(v.string()),
    madeBy: v.optional(v.array(v.string())),
    madeFor: v.optional(v.picklist(["sign-on", "program", "link"])),
    scope: v.optional(
      v.object({
        sessionId: v.optional(v.string()),
        isReadOnly: v.boolean(),
        terminal: v.optional(v.string()),
        isGranted: v.boolean(),
      }),
    ),
  }),
};
