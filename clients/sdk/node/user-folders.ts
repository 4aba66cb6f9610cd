// Where netclode keeps a user's configuration and local sessions.
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

export interface Folders {
  config: string;
  state: string;
}

export function userFolders(env: NodeJS.ProcessEnv): Folders {
  const home = env.HOME || homedir();
  if (env.NETCLODE_HOME) {
    const folder = resolve(env.NETCLODE_HOME.replace(/^~(?=\/|$)/, () => home));
    return { config: folder, state: folder };
  }
  // The XDG specification says to ignore a relative path.
  const xdg = (path: string | undefined, standard: string): string =>
    join(path && isAbsolute(path) ? path : join(home, standard), "netclode");
  return { config: xdg(env.XDG_CONFIG_HOME, ".config"), state: xdg(env.XDG_DATA_HOME, ".local/share") };
}
