// Runs the CLI, a control plane and its sessions on a small disk.
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { ownLocalHost } from "./local-host.js";
import { NETCLODE } from "./user.js";

/** Runs `script` with NETCLODE_HOME on a disk of 1 MB, or as given, where it may mount things. `n` is the CLI. */
export async function onSmallDisk(script: string, { megabytes = 1, variables = {} } = {}) {
  const { env, home } = ownLocalHost();
  const disk = join(home, "small");
  mkdirSync(disk);
  // A mount namespace gives anyone a small disk. Its process namespace ends whatever the script leaves.
  const namespaces = ["--unshare-user", "--uid", "0", "--cap-add", "ALL", "--unshare-pid", "--die-with-parent"];
  const mounts = ["--dev-bind", "/", "/", "--proc", "/proc", "--size", `${megabytes * 1e6}`, "--tmpfs", disk];
  // An automatic snapshot that meets a full disk gives its space back, at a time that no script can tell.
  const settings = { NETCLODE_HOME: disk, NETCLODE_ISOLATION: "off", NETCLODE_AUTO_SNAPSHOTS: "0" };
  const options = { env: { ...env, ...settings, NODE: NETCLODE[0], CLI: NETCLODE[1], ...variables }, cwd: home };
  const whole = `trap 'n server stop' EXIT; n() { "$NODE" "$CLI" "$@" 2>&1; }; ${script}`;
  const command = [...namespaces, ...mounts, "sh", "-c", whole];
  const { stdout } = await promisify(execFile)("bwrap", command, options).catch((error) => error);
  return stdout.replaceAll(disk, "DISK");
}
