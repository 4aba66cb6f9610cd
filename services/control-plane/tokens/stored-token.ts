// Checks a token's record as any backend reads it back.
import * as v from "valibot";

export const StoredToken = v.object({
  id: v.string(),
  hash: v.string(),
  kind: v.picklist(["token", "sign-in-code"]),
  user: v.string(),
  admin: v.boolean(),
  createdAt: v.number(),
  expiresAt: v.optional(v.number()),
  /** On a browser's token and a link: the root of its family. It is all that the first release knows of it. */
  parentId: v.optional(v.string()),
  /** The browsers between that root and this token, in order. The last one made its link. */
  madeBy: v.optional(v.array(v.string())),
});

export type Token = v.InferOutput<typeof StoredToken>;
