import { expect, test } from "vitest";
import { parseScope } from "./scope.js";

const scopeOf = (path: string) => parseScope({ path, home: false }, ["/agent"]);

test.each(["src/a", "./src/a/", "src//b/../a", "~/workspace/src/a", "/agent/workspace/src/a"])(
  "%s is src/a of the workspace",
  (path) => expect(scopeOf(path)).toMatchObject({ path: "workspace/src/a", options: ["--path", "src/a"] }),
);

test.each(["", ".", "~/workspace/"])("%j is the whole workspace", (path) =>
  expect(scopeOf(path)).toMatchObject({ path: "workspace", options: [] }),
);

test.each(["..", "../workspace2", "~", "~/.bashrc", "/src", "/agent/../agent/workspace", "a/../../.."])(
  "%s is refused",
  (path) => expect(() => scopeOf(path)).toThrow("is not in the workspace"),
);

test("the option that it gives back names the same path", () => {
  for (const path of ["./~", "./-x"]) expect(scopeOf(path).options).toEqual(["--path", path]);
});
