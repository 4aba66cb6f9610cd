// What is stored of a token. The token itself is not: only its hash is.
import * as v from "valibot";
import type { RecordType } from "#lib/records/records.js";

/** Times are milliseconds since the epoch. */
export interface TokenRecord {
  /** Lower-case letters and digits. */
  id: string;
  /** SHA-256 of the whole token, in hex. */
  hash: string;
  /** A sign-in code is good only for getting a browser token. */
  kind: "token" | "sign-in-code";
  user: string;
  admin: boolean;
  createdAt: number;
  expiresAt?: number | undefined;
  /**
   * Set on a browser's token and on a sign-in code: the ordinary token from which it descends, however many browsers
   * lie between. The first release reads no other field about descent.
   */
  parentId?: string | undefined;
  /** The browsers between that ordinary token and this one, in order. The last of them made its sign-in code. */
  madeBy?: string[] | undefined;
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
  }),
};
