// What `netclode doctor` checks, in the order in which a keystroke meets it.
import { hasReason, messageOf, NetclodeError } from "../../../lib/base/errors.js";
import { printable } from "../../../lib/base/printable.js";
import { formatBytes, formatDuration } from "../../../lib/base/units.js";
import { VERSION } from "../../../lib/base/version.js";
import { abortable, Deferred, finishesWithin, withPatience } from "../../../lib/base/waiting.js";
import { DEAD_LINK_MS, MIB } from "../../../proto/limits.js";
import { agentSilenceAdvice } from "../../sdk/attach/silence-watch.js";
import { chooseEndpoint } from "../../sdk/node/endpoints/choose-endpoint.js";
import { type Client, connect, type Session } from "../../sdk/node/index.js";
import { randomId } from "../../sdk/transport/rpc.js";
import { createSession } from "../commands/shared/new-session.js";
import { readySession } from "../commands/shared/ready-session.js";
import { type Colour, note, paint, print } from "../console/output.js";

/** The most that a check may take, which is above the limits of its own steps. */
const CHECK_MS = 90_000;
const LOW_DISK_BYTES = 100 * MIB;
const CLUSTER_NAME = "kubernetes.default.svc";
const PUBLIC_NAME = "example.com";
/** macOS has no getent. */
const RESOLVE = 'getent ahosts "$1" || dscacheutil -q host -a name "$1" | grep address';

export interface Examination {
  url: string | undefined;
  session: string | undefined;
  resolve: string | undefined;
  signal: AbortSignal;
}

/** What a check saw. It throws when the link is broken. */
type Finding = string | { warning: string };

/** Prints a line for each check up to the first that fails, and returns whether none did. */
export async function examine({ url, session: ref, resolve, signal }: Examination): Promise<boolean> {
  let link = "Settings";
  const report = (verdict: string, colour: Colour, text: string): void =>
    print(`${paint(process.stdout, colour, verdict.padEnd(4))}  ${link.padEnd(13)}  ${printable(text, 2000)}`);
  const check = async (name: string, what: string, look: (signal: AbortSignal) => Promise<Finding>): Promise<void> => {
    link = name;
    const finding = await waitFor(what, look, signal);
    if (typeof finding === "string") report("ok", "green", finding);
    else report("warn", "yellow", finding.warning);
  };
  let cleanUp = async (): Promise<void> => {};
  try {
    report(
      "ok",
      "green",
      `netclode ${VERSION} on Node ${process.versions.node}, using ${chooseEndpoint({ url }).label}`,
    );
    const client = connect({ url });
    cleanUp = async () => client.close();
    await check("Control plane", "the control plane", (signal) => checkControlPlane(client, signal));
    await check("Streams", "a stream from the control plane", (signal) => checkStreams(client, signal));

    link = "Session";
    const session = await (ref === undefined ? createSession(client, {}, signal) : readySession(client, ref, signal));
    if (ref === undefined) cleanUp = () => deleteOwnSession(client, session).finally(() => client.close());
    await check("Session", "the session", async () => describe(session));
    await check("Agent", "the session's agent", (signal) => checkAgent(client, session, signal));
    await check("Shell", "the profile and the shell", (signal) => checkShell(client, session, signal));
    await check("Disk", "df", (signal) => checkDisk(client, session, signal));
    await check("DNS", "the sandbox's DNS", (signal) => checkDns(client, session, resolve, signal));
    return true;
  } catch (error) {
    signal.throwIfAborted();
    if (hasReason(error, "unauthenticated")) link = "Token";
    report("FAIL", "red", messageOf(error));
    return false;
  } finally {
    await cleanUp();
  }
}

function waitFor<Result>(
  what: string,
  work: (signal: AbortSignal) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const timeoutMessage = `Gave up waiting for ${what} after ${formatDuration(CHECK_MS)}.`;
  return withPatience({ signal, onSlow: () => note(`Waiting for ${what}`), timeoutMs: CHECK_MS, timeoutMessage }, work);
}

/** The session was made for this examination alone, under a name that nobody had. */
async function deleteOwnSession(client: Client, session: Session): Promise<void> {
  try {
    await waitFor(`the deletion of ${session.name}`, (signal) => client.sessions.delete(session, { signal }));
  } catch (error) {
    if (hasReason(error, "session-not-found")) return;
    const remedy = `The session that doctor made is left. Remove it with \`netclode sessions delete ${session.id}\`.`;
    throw new NetclodeError("failed", `${remedy}\n${messageOf(error)}`);
  }
}

async function checkControlPlane(client: Client, signal: AbortSignal): Promise<Finding> {
  const { user, serverVersion } = await client.tokens.current({ signal });
  const roundTrip = await timed(() => client.tokens.current({ signal }));
  const seen = `version ${serverVersion} answers in ${roundTrip}, and knows the token as ${user}'s`;
  return serverVersion === VERSION
    ? seen
    : { warning: `${seen}. The versions differ, so newer commands may be missing.` };
}

async function checkStreams(client: Client, signal: AbortSignal): Promise<Finding> {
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

function describe({ name, isolated, statusReason }: Session): Finding {
  if (!isolated)
    return {
      warning: `${name} is not isolated. On Linux, install bubblewrap; \`netclode server logs\` says why it did not run.`,
    };
  return statusReason ? { warning: `${name} is ready. ${statusReason}` } : `${name} is ready`;
}

async function checkAgent(client: Client, session: Session, signal: AbortSignal): Promise<Finding> {
  try {
    return `answers in ${await timed(() => client.terminals.list(session, { signal }))}`;
  } catch (error) {
    if (!hasReason(error, "unavailable")) throw error;
    throw new NetclodeError("unavailable", `${error.message} ${agentSilenceAdvice(session)}`);
  }
}

async function checkShell(client: Client, session: Session, signal: AbortSignal): Promise<Finding> {
  const advice = `Look at ~/.profile and ~/.bashrc with, for example, \`netclode cp ${session.name}:~/.profile ./profile\``;
  const { code, timedOut, stdout, stderr } = await client.exec(session, ["sh", "-c", "echo ran; exit 42"], {
    timeout: DEAD_LINK_MS,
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

/** Uses a terminal of its own. A profile may join that to the user's tmux, so what is typed changes nothing. */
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
    return (await finishesWithin(fault.promise, DEAD_LINK_MS)) ? await fault.promise : "does not reach its prompt";
  } finally {
    // This also runs after an interrupt. It fails if the shell has exited, which is as good.
    await client.terminals.close(session, { terminal, signal: AbortSignal.timeout(DEAD_LINK_MS) }).catch(() => {});
    await attachment.detach();
  }
}

async function checkDisk(client: Client, session: Session, signal: AbortSignal): Promise<Finding> {
  const { stdout } = await client.exec(session, ["sh", "-c", 'df -Pk "$HOME"'], { timeout: DEAD_LINK_MS, signal });
  const freeBytes = Number(/(\d+)\s+\d+%/.exec(stdout)?.[1]) * 1024;
  if (Number.isNaN(freeBytes)) return { warning: "df does not work in the sandbox, so its free space is unknown." };
  if (freeBytes === 0) throw new NetclodeError("failed", "The home is full. Delete files, starting with ~/.cache.");
  const seen = `the home has ${formatBytes(freeBytes)} free`;
  return freeBytes < LOW_DISK_BYTES ? { warning: `${seen}. Delete files, starting with ~/.cache.` } : seen;
}

async function checkDns(
  client: Client,
  session: Session,
  wanted: string | undefined,
  signal: AbortSignal,
): Promise<Finding> {
  const resolves = async (host: string): Promise<boolean> =>
    (await client.exec(session, ["sh", "-c", RESOLVE, "sh", host], { timeout: 2 * DEAD_LINK_MS, signal })).code === 0;
  const isInCluster = !session.sharesHostNetwork;
  if (isInCluster && !(await resolves(CLUSTER_NAME))) {
    throw new NetclodeError(
      "failed",
      `The sandbox cannot resolve ${CLUSTER_NAME}. Check the cluster's DNS pods, and that the NetworkPolicy lets port 53 reach them.`,
    );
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
