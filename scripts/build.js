// Bundles each program into dist/.
import { chmod, readFile, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildWeb } from "./build-web.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { version } = JSON.parse(await readFile("package.json", "utf8"));

/** Splitting lets a program load only the command or backend that runs. */
const bundleForNode = (entry, outdir) =>
  build({
    entryPoints: [entry],
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    external: ["node-pty", "bufferutil", "utf-8-validate"],
    define: { NETCLODE_VERSION: JSON.stringify(version) },
    // Bundled CommonJS libraries still call require() for Node's own modules.
    banner: {
      js: 'import { createRequire as $require } from "node:module"; const require = $require(import.meta.url);',
    },
    logLevel: "warning",
  });

await rm("dist", { recursive: true, force: true });
await Promise.all([
  bundleForNode("services/agent/main.ts", "dist/agent"),
  bundleForNode("services/control-plane/main.ts", "dist/control-plane"),
  bundleForNode("clients/cli/main.ts", "dist/cli"),
  buildWeb("dist/web"),
]);
// A sandbox sees only the agent's own folder.
await writeFile("dist/agent/package.json", '{ "type": "module" }\n');
await chmod("dist/cli/main.js", 0o755);
