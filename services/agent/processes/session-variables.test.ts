import { expect, test } from "vitest";
import { SessionVariables } from "./session-variables.js";

test("variables that were read earlier never replace newer ones, in whatever order they arrive", () => {
  const variables = new SessionVariables();
  const [first, second] = [variables.beginReplacement(), variables.beginReplacement()];
  variables.setInitial({ FROM: "setup" });
  expect(variables.values).toEqual({ FROM: "setup" });
  second({ FROM: "second" });
  first({ FROM: "first" });
  variables.setInitial({ FROM: "setup" });
  expect(variables.values).toEqual({ FROM: "second" });
});
