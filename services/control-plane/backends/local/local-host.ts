// Runs a control plane for one user's machine: alone in its state folder, and findable by the CLI.
import { readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as v from "valibot";
import type { ListenAddress } from "../../../../proto/listen-address.js";
import { replaceFile } from "../../../../proto/node/atomic-file.js";
import { LocalFiles, type ServerFile } from "../../../../proto/node/local-files.js";
import type { Logger } from "../../../../proto/node/logger.js";
import type { ControlPlane, Host } from "../../server.js";
import { oneOf, readSettings } from "../../settings.js";
import { balanceDiskReserve } from "./disk-reserve.js";
import { LocalBackend } from "./local-backend.js";
import { lockStateDir } from "./state-lock.js";

const LOOPBACK = "127.0.0.1";

export async function startLocalHost(
  env: NodeJS.ProcessEnv,
  listen: ListenAddress | undefined,
  log: Logger,
  start: (host: Host) => Promise<ControlPlane>,
): Promise<ControlPlane> {
  const settings = readSettings(env, {
    NETCLODE_STATE_DIR: v.string(),
    NETCLODE_ISOLATION: v.optional(oneOf("auto", "required", "off"), "auto"),
  });
  const files = new LocalFiles(resolve(settings.NETCLODE_STATE_DIR));
  files.prepare();
  await balanceDiskReserve(files.stateDir);
  const self = await lockStateDir(files.stateDir);

  // Browsers keep their sign-in by origin, so the port stays the same from one start to the next if it can.
  const portFile = join(files.stateDir, "port");
  const lastPort = Number(await readFile(portFile, "utf8").catch(() => 0));
  const ports = Number.isInteger(lastPort) && lastPort > 0 && lastPort < 65536 ? [lastPort, 0] : [0];
  const controlPlane = await start({
    backend: await LocalBackend.open(files, settings.NETCLODE_ISOLATION, log),
    addresses: listen ? [listen] : ports.map((port) => ({ host: LOOPBACK, port })),
    socketPath: files.socket,
    // An idle session on one's own machine costs next to nothing.
    defaultIdlePauseMs: 0,
  });
  const { url } = controlPlane;
  const { port } = new URL(url);
  if (Number(port) !== lastPort) await replaceFile(portFile, port);
  await replaceFile(files.serverFile, JSON.stringify({ ...self, url } satisfies ServerFile));

  return {
    url,
    async stop() {
      await rm(files.serverFile, { force: true });
      await controlPlane.stop();
    },
  };
}
