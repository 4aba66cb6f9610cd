// The block of OpenSSH configuration for NAME.netclode, and putting it into the user's file.
import { mkdir, readFile, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { userFolders } from "#clients/sdk/node/user-folders.js";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { shellWord } from "#lib/base/shell-word.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { fileError } from "#lib/host/file-error.js";
import { packagePath } from "#lib/host/package-path.js";
import { HOST_KEY_ALIAS, HOST_SUFFIX, type SshFiles } from "./ssh-files.js";

const BEGIN = "# BEGIN netclode";
const END = "# END netclode";
const INSTALLED = new RegExp(`^${BEGIN}\\b[^]*?^${END}\\r?$\\n?`, "m");
const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

/** An editor starts ssh without the user's shell, so the command depends on neither PATH nor variables. */
export function configBlock(files: SshFiles, url: string | undefined, env: NodeJS.ProcessEnv): string {
  const folders = folderVariables(env);
  const command = [process.execPath, packagePath("dist/cli/main.js"), "ssh-proxy"];
  if (folders.length > 0) command.unshift("env", ...folders);
  if (url) command.push("--url", url);
  return `Host *${HOST_SUFFIX}
  User agent
  ProxyCommand ${command.map((word) => shellWord(escaped(word))).join(" ")} -- '%h'
  IdentityFile "${escaped(files.identity)}"
  IdentitiesOnly yes
  UserKnownHostsFile "${join(escaped(files.knownHosts), "%h")}"
  HostKeyAlias ${HOST_KEY_ALIAS}
  StrictHostKeyChecking yes
  UpdateHostKeys no
  ForwardAgent no
  ForwardX11 no
`;
}

/** The variables that say where netclode keeps its files, each as NAME=VALUE. */
function folderVariables(env: NodeJS.ProcessEnv): string[] {
  if (env.NETCLODE_HOME) return [`NETCLODE_HOME=${userFolders(env).config}`];
  return ["XDG_CONFIG_HOME", "XDG_DATA_HOME"].filter((name) => env[name]).map((name) => `${name}=${env[name]}`);
}

/** The block goes first, since ssh takes the first value that it finds. An earlier block is replaced in place. */
export async function installBlock(block: string, path: string): Promise<void> {
  try {
    // The file is often a symlink into a repository of dotfiles.
    const target = await realpath(path).catch(() => path);
    // Read as latin1, the user's own bytes are written back unchanged, whatever their encoding.
    const old = await readFile(target, "latin1").catch((error: unknown) => {
      if (hasCode(error, "ENOENT")) return "";
      throw error;
    });
    // Without the closing "Host *", options at the top of the user's own text would apply only to netclode's hosts.
    const marked = `${BEGIN}: \`netclode ssh-config --install\` rewrites these lines.\n${block}Host *\n${END}\n`;
    const own = old.replace(BYTE_ORDER_MARK, "");
    const earlier = INSTALLED.exec(own);
    const before = earlier ? own.slice(0, earlier.index) : "";
    const after = earlier ? own.slice(earlier.index + earlier[0].length) : own;
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    await replaceFile(
      target,
      Buffer.concat([Buffer.from(before, "latin1"), Buffer.from(marked), Buffer.from(after, "latin1")]),
    );
  } catch (error) {
    throw fileError("update", path, error);
  }
}

function escaped(text: string): string {
  if (/["\r\n]|\$\{/.test(text))
    throw new NetclodeError("invalid", `ssh's configuration cannot hold ${JSON.stringify(text)}. Use a plainer path.`);
  return text.replaceAll("%", "%%");
}
