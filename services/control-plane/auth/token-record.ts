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
  parentId: v.optional(v.string()),
  madeBy: v.optional(v.array(v.string())),
});
