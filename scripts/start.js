// `npm start`: sets the clone up, then runs the CLI in this process. Without arguments it opens a shell.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const { status } = spawnSync(process.execPath, [fileURLToPath(new URL("set-up.js", import.meta.url))], {
  stdio: "inherit",
});
if (status !== 0) process.exit(1);

// npm runs scripts in the package's folder, but paths in the arguments are relative to the user's.
if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
if (process.argv.length === 2) process.argv.push("shell");
await import("../dist/cli/main.js");
