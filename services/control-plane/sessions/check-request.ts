// Checks what a user asks of a new session.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatBytes, formatBytesBeside } from "#lib/base/units.js";
import { KIB } from "#proto/limits.js";
import type { ChosenImage } from "../backends/images.js";
import type { ForkSource, Setup, Size } from "../backends/sandboxes.js";

/** A name also serves as a host name for ssh and before the colon in `cp`. */
export const NAME_FORM = /^[a-z0-9][a-z0-9._-]{0,62}$/i;
const VARIABLE_FORM = /^[a-z_][a-z0-9_]*$/i;
const MAX_REQUEST_ID_LENGTH = 128;
const MAX_REPOS = 16;
const MAX_URL_LENGTH = 2048;
const MAX_ENV_BYTES = 64 * KIB;

/** Zero means no limit. */
export interface Limits extends Size {
  sessionsPerUser: number;
}

export interface SessionRequest {
  requestId: string;
  name: string;
  size: Size;
  setup: Setup;
  image?: ChosenImage | undefined;
  fork?: ForkSource | undefined;
}

export function checkRequest({ requestId, name, size, setup }: SessionRequest, limits: Limits): void {
  if (requestId.length > MAX_REQUEST_ID_LENGTH) refuse(`A request id may have ${MAX_REQUEST_ID_LENGTH} characters.`);
  if (name && !NAME_FORM.test(name)) {
    refuse(
      `"${printable(name, 80)}" cannot be a session's name. Use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit.`,
    );
  }
  checkSize(size, limits);
  checkRepos(setup.repos);
  checkEnv(setup.env);
}

export function tooManySessions(limit: number, owned: number): NetclodeError {
  return new NetclodeError(
    "limit",
    `The limit is ${limit} session${limit === 1 ? "" : "s"} for each user, and you have ${owned}. Delete one with \`netclode sessions delete\`.`,
  );
}

function checkSize(size: Size, limits: Limits): void {
  const kinds = [
    ["cpus", "CPUs", String],
    ["memoryBytes", "memory", formatBytes],
    ["diskBytes", "disk", formatBytes],
  ] as const;
  for (const [key, what, format] of kinds) {
    if (!(size[key] >= 0 && size[key] <= Number.MAX_SAFE_INTEGER)) refuse(`${size[key]} is no amount of ${what}.`);
    if (limits[key] > 0 && size[key] > limits[key]) {
      const asked = key === "cpus" ? size[key] : formatBytesBeside(size[key], limits[key]);
      throw new NetclodeError(
        "limit",
        `The limit on a session's ${what} is ${format(limits[key])}, and you asked for ${asked}. Ask for less, or have an admin raise it.`,
      );
    }
  }
}

/** A URL may hold a password, so no error repeats it. */
function checkRepos(repos: string[]): void {
  if (repos.length > MAX_REPOS) throw new NetclodeError("limit", `A session may start with ${MAX_REPOS} repositories.`);
  for (const [index, url] of repos.entries()) {
    if (!url.trim() || url.length > MAX_URL_LENGTH || /^\s*-|\p{Cc}/u.test(url)) {
      refuse(`Repository ${index + 1} is not a Git URL. Write it like https://example.com/team/project.git.`);
    }
  }
}

export function checkEnv(env: Record<string, string>): void {
  let bytes = 0;
  for (const [name, value] of Object.entries(env)) {
    if (!VARIABLE_FORM.test(name))
      refuse(`"${printable(name, 40)}" cannot be a variable's name. Use letters, digits and underscores.`);
    if (value.includes("\0")) refuse(`The variable ${name} holds a NUL byte, which no environment can.`);
    bytes += Buffer.byteLength(`${name}=${value}`);
  }
  if (bytes > MAX_ENV_BYTES) {
    throw new NetclodeError(
      "limit",
      `The variables take ${formatBytesBeside(bytes, MAX_ENV_BYTES)}, and the limit is ${formatBytes(MAX_ENV_BYTES)}. Put large values in files.`,
    );
  }
}

function refuse(message: string): never {
  throw new NetclodeError("invalid", message);
}
