// The block of OpenSSH configuration for NAME.netclode, and putting it into the user's file.
import { mkdir, readFile, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, NetclodeError } from "../../../lib/base/errors.js";
import { shellWord } from "../../../lib/base/shell-word.js";
import { replaceFile } from "../../../lib/host/atomic-file.js";
import { fileError } from "../../../lib/host/file-error.js";
import { packagePath } from "../../../lib/host/package-path.js";
import { userFolders } from "../../sdk/node/user-folders.js";
import { HOST_KEY_ALIAS, HOST_SUFFIX, type SshFiles } from "./ssh-files.js";

const [BEGIN, END] = ["# BEGIN netclode", "# END netclode"];
const INSTALLED = new RegExp(`^${BEGIN}\\b[^]*?^${END}\\r?$\\n?`, "m");

/** An editor starts ssh without the user's shell, so the command depends on neither PATH nor variables. */
export function configBlock(files: SshFiles, url: string | undefined, env: NodeJS.ProcessEnv): string {
  const folders = env.NETCLODE_HOME
    ? [`NETCLODE_HOME=${userFolders(env).config}`]
    : ["XDG_CONFIG_HOME", "XDG_DATA_HOME"].flatMap((name) => (env[name] ? `${name}=${env[name]}` : []));
  const command = [
    ...(folders.length > 0 ? ["env", ...folders] : []),
    ...[process.execPath, packagePath("dist/cli/main.js"), "ssh-proxy"],
    ...(url ? ["--url", url] : []),
  ];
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

/** The block goes first, since ssh takes the first value that it finds. It replaces an earlier one. */
export async function installBlock(block: string, path: string): Promise<void> {
  try {
    // The file is often a link into a repository of dotfiles.
    const target = await realpath(path).catch(() => path);
    const old = await readFile(target, "latin1").catch((error: unknown) =>
      hasCode(error, "ENOENT") ? "" : Promise.reject(error),
    );
    // "Host *" gives the options at the top of the user's own text their meaning back.
    const marked = `${BEGIN}: \`netclode ssh-config --install\` rewrites these lines.\n${block}Host *\n${END}\n`;
    const own = old.replace(/^\xef\xbb\xbf/, "");
    const { index = 0, 0: earlier = "" } = INSTALLED.exec(own) ?? {};
    const [before, after] = [own.slice(0, index), own.slice(index + earlier.length)];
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
