// The variables that lead a fenced session's programs to the gateway, and give them their placeholders.
import { hostname } from "node:os";
import { fileURLToPath } from "node:url";
import { ALL_ROOTS_FILE, AUTHORITY_FILE, PROXY_PORT } from "#lib/gateway/names.js";

type Variables = Record<string, string>;

export interface Placeholder {
  name: string;
  value: string;
  hosts: string[];
}

/** Where the build puts fetch-proxy/, beside the agent's own folder. */
const FETCH_PROXY = fileURLToPath(new URL("../fetch-proxy/preload.cjs", import.meta.url));
/** These add a file to a program's own roots. */
const ADD_ROOTS = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];
/** These replace them. */
const REPLACE_ROOTS = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
  "AWS_CA_BUNDLE",
];

/** A user's own choice of roots stays. Their own proxy does not, since nothing but the gateway can be reached. */
export function withFenceVariables(own: Variables, placeholders: Placeholder[]): Variables {
  return {
    ...Object.fromEntries(ADD_ROOTS.map((name) => [name, AUTHORITY_FILE])),
    ...Object.fromEntries(REPLACE_ROOTS.map((name) => [name, ALL_ROOTS_FILE])),
    ...own,
    ...Object.fromEntries(placeholders.map(({ name, value }) => [name, value])),
    ...proxyVariables(),
    NODE_USE_ENV_PROXY: "1",
    NODE_OPTIONS: `--require ${FETCH_PROXY} ${own.NODE_OPTIONS ?? ""}`.trim(),
    ...gitVariables(placeholders, Number(own.GIT_CONFIG_COUNT) || 0),
  };
}

function proxyVariables(): Variables {
  const url = `http://127.0.0.1:${PROXY_PORT}`;
  const direct = `localhost,.localhost,127.0.0.1,::1,0.0.0.0,${hostname()}`;
  const upperCase = Object.entries({ HTTP_PROXY: url, HTTPS_PROXY: url, ALL_PROXY: url, NO_PROXY: direct });
  return Object.fromEntries([...upperCase, ...upperCase.map(([name, value]) => [name.toLowerCase(), value])]);
}

/** Settings in variables edit no file of the user's. `first` is how many the user has there already. */
function gitVariables(placeholders: Placeholder[], first: number): Variables {
  // If two secrets have one host, git gets the first that is offered. Let that be the one that is meant for it.
  const isForGit = ({ name }: Placeholder): number => Number(/GIT|^GH_/i.test(name));
  const settings = placeholders.toSorted((a, b) => isForGit(b) - isForGit(a)).flatMap(gitSettings);
  if (settings.length === 0) return {};
  const variables: Variables = { GIT_CONFIG_COUNT: `${first + settings.length}` };
  for (const [at, [key, value]] of settings.entries()) {
    variables[`GIT_CONFIG_KEY_${first + at}`] = key;
    variables[`GIT_CONFIG_VALUE_${first + at}`] = value;
  }
  return variables;
}

/**
 * When a secret's host asks git for a password, git gives the placeholder. A helper of the user's own is asked first.
 * ssh has no way out, so remotes on that host are reached over HTTPS instead.
 */
function gitSettings({ value, hosts }: Placeholder): [key: string, value: string][] {
  return hosts.flatMap((host) => {
    const origin = `https://${host}`;
    const settings: [string, string][] = [
      [`credential.${origin}.username`, "x-access-token"],
      [`credential.${origin}.helper`, `!f() { [ "$1" != get ] || echo password=${value}; }; f`],
    ];
    if (/[*:]/.test(host)) return settings;
    const sshForms = [`git@${host}:`, `ssh://git@${host}/`];
    return [...settings, ...sshForms.map((form): [string, string] => [`url.${origin}/.insteadOf`, form])];
  });
}
