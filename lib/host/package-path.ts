// Finds the package's own files, from the source and from any bundle.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export function packagePath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve("netclode/package.json")), ...parts);
}
