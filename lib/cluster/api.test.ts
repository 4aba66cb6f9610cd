import { expect, test } from "vitest";
import { errorOf } from "./api.js";

test("a token that Kubernetes no longer accepts is worth another try, and a missing permission is not", () => {
  expect(errorOf({ code: 401, message: "Unauthorized" })).toMatchObject({ reason: "unavailable" });
  expect(errorOf({ code: 403, message: "pods is forbidden" })).toMatchObject({ reason: "failed" });
});
