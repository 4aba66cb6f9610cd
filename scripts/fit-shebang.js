// npm's `postinstall` script. The netclode command starts with `env -S node --`, which keeps Node from acting on an
// --env-file among the arguments. BusyBox's env, as on Alpine, has no -S, so there the command gets the plain line.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const COMMAND = new URL("../dist/cli/main.js", import.meta.url);

if (existsSync(COMMAND) && spawnSync("/usr/bin/env", ["-S", "true"]).status > 0) {
  writeFileSync(COMMAND, readFileSync(COMMAND, "utf8").replace("-S node --", "node"));
}
