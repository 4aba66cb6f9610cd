// The checks of `netclode doctor`, each of one part between this machine and a session's shell.

import { agentSilenceAdvice } from "#clients/sdk/attach/silence-watch.js";
import type { Client, Session } from "#clients/sdk/node/index.js";
import { shownName } from "#clients/sdk/session.js";
import { randomId } from "#clients/sdk/transport/rpc.js";
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { VERSION } from "#lib/base/version.js";
import { abortable, Deferred, finishesWithin } from "#lib/base/waiting.js";
import { DEAD_CONNECTION_MS, MIB } from "#proto/limits.js";

const LOW_DISK_BYTES = 100 * MIB;
const CLUSTER_NAME = "kubernetes.default.svc";
const PUBLIC_NAME = "example.com";
/** macOS has no getent. */
const RESOLVE = 'getent ahosts "$1" || dscacheutil -q host -a name "$1" | grep address';
/** The cluster's own names need no upstream server. By default, a silent server would be given 10 s for each try. */
const RESOLVE_QUICKLY = `export RES_OPTIONS="timeout:2 attempts:2"; ${RESOLVE}`;

/** What a check saw, if it passed. A check that fails throws an error that says how to mend the fault. */
export type CheckResult = string | { warning: string };

export async function checkControlPlane(client: Client, signal: AbortSignal): Promise<CheckResult> {
  const { user, serverVersion } = await client.tokens.current({ signal });
  const roundTrip = await timed(() => client.tokens.current({ signal }));
  const seen = `version ${serverVersion} answers in ${roundTrip}, and knows the token as ${user}'s`;
  return serverVersion === VERSION
    ? seen
    : { warning: `${seen}. The versions differ, so newer commands may be missing.` };
}

export async function checkStreams(client: Client, signal: AbortSignal): Promise<CheckResult> {
  const watching = new AbortController();
  const answered = new Deferred<unknown>();
  client.sessions
    .watch({ onSessions: answered.resolve, onDisconnect: answered.reject, signal: watching.signal })
    .catch(answered.reject);
  try {
    await abortable(answered.promise, signal);
    return "reach the control plane";
  } catch (error) {
    throw new NetclodeError(
      "unavailable",
      `A proxy on the way must pass HTTP/2 or WebSockets, unbuffered. ${messageOf(error)}`,
    );
  } finally {
    watching.abort();
  }
}

export function checkSession({ name, runtime, isolated, whyNotIsolated, statusReason }: Session): CheckResult {
  if (!isolated) {
    const cause = whyNotIsolated ? `When it was made: ${whyNotIsolated}.` : "`netclode server logs` may say why.";
    const remedy = "A new session is isolated once Docker, podman or, on Linux, bubblewrap works.";
    return { warning: `${name} is not isolated. ${cause} ${remedy}` };
  }
  const seen = runtime === "container" ? `${name} is ready, in a container` : `${name} is ready`;
  return statusReason ? { warning: `${seen}. ${statusReason}` } : seen;
}

export async function checkAgent(client: Client, session: Session, signal: AbortSignal): Promise<CheckResult> {
  try {
    return `answers in ${await timed(() => client.terminals.list(session, { signal }))}`;
  } catch (error) {
    if (!hasReason(error, "unavailable")) throw error;
    throw new NetclodeError("unavailable", `${error.message} ${agentSilenceAdvice(session)}`);
  }
}

export async function checkShell(client: Client, session: Session, signal: AbortSignal): Promise<CheckResult> {
  const advice = `Look at ~/.profile and ~/.bashrc with, for example, \`netclode cp ${shownName(session)}:~/.profile ./profile\``;
  const { code, timedOut, stdout, stderr } = await client.exec(session, ["sh", "-c", "echo ran; exit 42"], {
    timeout: DEAD_CONNECTION_MS,
    signal,
  });
  const [complaint = ""] = stderr.replace(/^netclode: /, "").split("\n");
  if (code !== 42 || stdout !== "ran\n") {
    const fault = timedOut ? "does not finish" : "keeps commands from running";
    throw new NetclodeError("failed", `The profile ${fault}. ${advice}`);
  }
  const fault = await findTerminalFault(client, session, signal);
  if (fault) throw new NetclodeError("failed", `The shell ${fault}. ${advice}`);
  const seen = "opens and runs what is typed";
  return complaint ? { warning: `${seen}, but each command first prints: ${complaint}` } : seen;
}

/**
 * Opens a terminal of its own, and types a command. A profile may attach that terminal to the user's tmux, so the
 * command must change nothing.
 */
async function findTerminalFault(client: Client, session: Session, signal: AbortSignal): Promise<string | undefined> {
  const terminal = `doctor-${randomId().slice(0, 6)}`;
  const fault = new Deferred<string | undefined>();
  const decoder = new TextDecoder();
  let recent = "";
  const onOutput = (data: Uint8Array): void => {
    recent = recent.slice(-100) + decoder.decode(data, { stream: true });
    if (recent.includes("shell-works")) fault.resolve(undefined);
  };
  const attachment = await client.terminals.attach(session, { terminal, onOutput, signal });
  attachment.done.then(() => fault.resolve("exits as it starts"), fault.reject);
  // The leading space keeps the command out of the history.
  attachment.write(" printf 'shell-%s\\n' works\r");
  try {
    const hasAnswered = await finishesWithin(fault.promise, DEAD_CONNECTION_MS);
    return hasAnswered ? await fault.promise : "does not reach its prompt";
  } finally {
    // This also runs after an interrupt. If it fails because the shell has exited, there is nothing to close.
    await client.terminals
      .close(session, { terminal, signal: AbortSignal.timeout(DEAD_CONNECTION_MS) })
      .catch(() => {});
    await attachment.detach();
  }
}

export async function checkDisk(client: Client, session: Session, signal: AbortSignal): Promise<CheckResult> {
  const { stdout } = await client.exec(session, ["sh", "-c", 'df -Pk "$HOME"'], {
    timeout: DEAD_CONNECTION_MS,
    signal,
  });
  const freeBytes = Number(/(\d+)\s+\d+%/.exec(stdout)?.[1]) * 1024;
  if (Number.isNaN(freeBytes)) return { warning: "df does not work in the sandbox, so its free space is unknown." };
  if (freeBytes === 0) throw new NetclodeError("failed", "The home is full. Delete files, starting with ~/.cache.");
  const seen = `the home has ${formatBytes(freeBytes)} free`;
  return freeBytes < LOW_DISK_BYTES ? { warning: `${seen}. Delete files, starting with ~/.cache.` } : seen;
}

export async function checkDns(
  client: Client,
  session: Session,
  wanted: string | undefined,
  explainClusterDns: () => Promise<string>,
  signal: AbortSignal,
): Promise<CheckResult> {
  if (session.fenced) {
    const seen = "the session is fenced, so the gateway looks names up and the sandbox does not";
    if (wanted === undefined) return seen;
    return { warning: `${seen}. ${wanted} was not tried. See \`netclode network log ${shownName(session)}\`.` };
  }
  const resolves = async (host: string, script = RESOLVE): Promise<boolean> => {
    const argv = ["sh", "-c", script, "sh", host];
    const { code } = await client.exec(session, argv, { timeout: 2 * DEAD_CONNECTION_MS, signal });
    return code === 0;
  };
  // An older server names no runtime. Of its sessions that are not fenced, only a cluster's have their own network.
  const isInCluster = !session.sharesHostNetwork && session.runtime !== "container";
  if (isInCluster && !(await resolves(CLUSTER_NAME, RESOLVE_QUICKLY))) {
    throw new NetclodeError("failed", `The sandbox cannot resolve ${CLUSTER_NAME}. ${await explainClusterDns()}`);
  }
  const host = wanted ?? PUBLIC_NAME;
  if (await resolves(host)) return `the sandbox resolves ${host}`;
  const fault = isInCluster
    ? `The sandbox resolves cluster names, but not ${host}. Check the upstream servers of the cluster's DNS.`
    : `The sandbox cannot resolve ${host}. Check this machine's network and /etc/resolv.conf.`;
  if (wanted) throw new NetclodeError("failed", fault);
  return { warning: fault };
}

async function timed(call: () => Promise<unknown>): Promise<string> {
  const startedAt = performance.now();
  await call();
  return `${Math.ceil(performance.now() - startedAt)} ms`;
}
