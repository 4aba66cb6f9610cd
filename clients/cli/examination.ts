// What `netclode doctor` checks, in the order in which a keystroke meets it.
import { hasReason, messageOf, NetclodeError } from "../../proto/errors.js";
import { DEAD_LINK_MS, MIB } from "../../proto/limits.js";
import { printable } from "../../proto/printable.js";
import { formatBytes } from "../../proto/units.js";
import { VERSION } from "../../proto/version.js";
import { abortable, Deferred, finishesWithin } from "../../proto/waiting.js";
import { chooseEndpoint } from "../sdk/node/choose-endpoint.js";
import { type Client, connect, type Session } from "../sdk/node/index.js";
import { randomId } from "../sdk/rpc.js";
import { createSession } from "./new-session.js";
import { type Colour, paint, print } from "./output.js";
import { readySession } from "./ready-session.js";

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
  const check = async (name: string, look: () => Promise<Finding>): Promise<void> => {
    link = name;
    const finding = await look();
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
    await check("Control plane", () => checkControlPlane(client, signal));
    await check("Streams", () => checkStreams(client, signal));

    link = "Session";
    const session = await (ref === undefined ? createSession(client, {}, signal) : readySession(client, ref, signal));
    if (ref === undefined) cleanUp = () => client.sessions.delete(session).finally(() => client.close());
    await check("Session", async () => describe(session));
    await check("Agent", async () => `answers in ${await timed(() => client.terminals.list(session, { signal }))}`);
    await check("Shell", () => checkShell(client, session, signal));
    await check("Disk", () => checkDisk(client, session, signal));
    await check("DNS", () => checkDns(client, session, resolve, signal));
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

/** Uses a terminal of its own. The leading space keeps the command out of the history. */
async function checkShell(client: Client, session: Session, signal: AbortSignal): Promise<Finding> {
  const terminal = `doctor-${randomId().slice(0, 6)}`;
  const attachment = await client.terminals.attach(session, { terminal, onOutput: () => {}, signal });
  attachment.write(" exit 42\r");
  const end = (await finishesWithin(attachment.done, DEAD_LINK_MS)) ? await attachment.done : undefined;
  if (end?.kind === "exited" && end.code === 42) return "opens and runs what is typed";
  if (!end) await client.terminals.close(session, { terminal, signal });
  const fault = end ? "exits as it starts" : "does not reach its prompt";
  throw new NetclodeError(
    "failed",
    `The shell ${fault}. Look at ~/.profile and ~/.bashrc with \`netclode cp ${session.name}:~/.bashrc .\``,
  );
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
