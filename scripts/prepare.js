// npm's `prepare`: builds the package, also for `npm install --global GIT_URL`.
//
// There npm prepares its clone with a second `npm install` that is global too. That one installs no build tools,
// and puts a link to the short-lived clone in place of the folder that the first is filling.
// `bundleDependencies` in package.json makes the first wait for this script before it unpacks node-pty there.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, unlinkSync } from "node:fs";
import { join } from "node:path";

function undoGlobalLink() {
  const modules = join(process.env.npm_config_global_prefix ?? "", "lib/node_modules");
  const place = join(modules, "netclode");
  if (!lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink() || realpathSync(place) !== process.cwd()) return;
  unlinkSync(place);
  const setAside = readdirSync(modules).find((name) => name.startsWith(".netclode-"));
  if (setAside) renameSync(join(modules, setAside), place);
  else mkdirSync(place);
}

if (process.env._PACOTE_NO_PREPARE_) undoGlobalLink();
if (!existsSync("node_modules/esbuild")) {
  const local = ["--global=false", "--location=project", "--prefix=."];
  execFileSync("npm", ["ci", ...local, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: ["ignore", 2, 2],
  });
}
await import("./build.js");
