// Tells whether a port is the session's own, where the session shares its host's network.
import { createReadStream, existsSync, readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { hasCode } from "#lib/base/errors.js";
import { identify } from "#lib/host/process-identity.js";
import { HostProcesses, listOpenFiles, procIds, readProcSymlink } from "#lib/host/processes.js";

/** A dev server that listens on "localhost" may have taken either address. */
export const LOOPBACK_HOSTS = ["127.0.0.1", "::1"] as const;
type LoopbackHost = (typeof LOOPBACK_HOSTS)[number];

/** For each host, the listening addresses that can get a connection to it, in the order that the system prefers. */
const REACHED_ADDRESSES = { "127.0.0.1": ["127.0.0.1", "0.0.0.0", "::"], "::1": ["::1", "::"] };
/** As /proc/net writes them on a little-endian processor. */
const PROC_ADDRESSES: Record<string, string> = {
  "0100007F": "127.0.0.1",
  "00000000": "0.0.0.0",
  "00000000000000000000000000000000": "::",
  "00000000000000000000000001000000": "::1",
  "0000000000000000FFFF00000100007F": "127.0.0.1",
};
const LISTENING = "0A";
/**
 * How long the routes to a port are cached. A page opens many connections at once, and a look-up takes milliseconds.
 */
const CACHE_MS = 1_000;

/** An address at which to try a port. */
export interface Route {
  host: LoopbackHost;
  /** A program outside the session listens there. False where that cannot be told. */
  isForeign: boolean;
}

interface Listener {
  address: string;
  isOwn: boolean;
}

export class PortOwners {
  private readonly cache = new Map<number, Promise<Route[]>>();
  private readonly processes: HostProcesses;

  /** `sharedHome` is set where the sandbox sees the host's processes too. */
  constructor(
    private readonly sharedHome: string | undefined,
    private readonly platform: NodeJS.Platform = process.platform,
  ) {
    this.processes = new HostProcesses(platform);
  }

  /** Both loopback addresses. One on which the session listens comes first, then one on which another program does. */
  routesTo(port: number): Promise<Route[]> {
    let routes = this.cache.get(port);
    if (!routes) {
      routes = this.findRoutes(port);
      this.cache.set(port, routes);
    }
    return routes;
  }

  private async findRoutes(port: number): Promise<Route[]> {
    // A system that hides its sockets must not stop a forward.
    const listeners = await this.listenersOn(port).catch(() => []);
    const reachedAt = (host: LoopbackHost): Listener | undefined =>
      REACHED_ADDRESSES[host].flatMap((address) => listeners.filter((entry) => entry.address === address))[0];
    const own = LOOPBACK_HOSTS.filter((host) => reachedAt(host)?.isOwn === true);
    const foreign = LOOPBACK_HOSTS.filter((host) => reachedAt(host)?.isOwn === false);
    // Only the session's own server is cached. Any other answer changes as soon as the user starts that server.
    if (own.length > 0) setTimeout(() => this.cache.delete(port), CACHE_MS);
    else this.cache.delete(port);
    const hosts = new Set([...own, ...foreign, ...LOOPBACK_HOSTS]);
    return [...hosts].map((host) => ({ host, isForeign: foreign.includes(host) }));
  }

  private async listenersOn(port: number): Promise<Listener[]> {
    if (this.platform !== "linux") {
      const [files, pids] = await Promise.all([listOpenFiles([`-iTCP:${port}`, "-sTCP:LISTEN"]), this.ownPids()]);
      // lsof writes 127.0.0.1:80, [::1]:80, or *:80 for every address.
      const addressOf = (name: string): string => name.replace(/:\d+$|[[\]]/g, "").replace("*", "::");
      return files.map(({ pid, name }) => ({ address: addressOf(name), isOwn: pids.includes(pid) }));
    }
    const sockets = await listeningSockets(port);
    if (sockets.length === 0) return [];
    const held = openFilesOf(await this.ownPids());
    return sockets.map(({ address, inode }) => ({ address, isOwn: held?.has(`socket:[${inode}]`) ?? true }));
  }

  private async ownPids(): Promise<number[]> {
    return this.sharedHome ? this.processes.ofSession(this.sharedHome, process.pid) : procIds();
  }
}

async function listeningSockets(port: number): Promise<{ address: string; inode: string }[]> {
  const sockets: { address: string; inode: string }[] = [];
  // The second table is missing where IPv6 is off.
  for (const table of ["/proc/net/tcp", "/proc/net/tcp6"].filter(existsSync)) {
    const input = createReadStream(table);
    for await (const line of createInterface({ input })) {
      const [heading, local = "", , state, , , , , , inode = ""] = line.trim().split(/\s+/);
      if (heading === "sl") continue;
      // Listeners come first, and thousands of connections may follow.
      if (state !== LISTENING) break;
      const [hexAddress = "", hexPort = ""] = local.split(":");
      const address = PROC_ADDRESSES[hexAddress];
      if (address && Number.parseInt(hexPort, 16) === port) sockets.push({ address, inode });
    }
    input.destroy();
  }
  return sockets;
}

/**
 * The files that these processes have open. Undefined if one of them hides its files, as sshd does, since any socket
 * may then be theirs.
 */
function openFilesOf(pids: number[]): Set<string> | undefined {
  const files = new Set<string>();
  for (const pid of pids) {
    try {
      for (const fd of readdirSync(`/proc/${pid}/fd`)) files.add(readProcSymlink(pid, `fd/${fd}`));
    } catch (error) {
      // A process that has ended, and only waits to be reaped, refuses too.
      if (hasCode(error, "EACCES") && identify(pid)) return undefined;
    }
  }
  return files;
}
