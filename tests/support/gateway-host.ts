// The settings of a local control plane whose gateway reaches nothing but the test's own servers.
import type { TestCa } from "./https-hosts.js";

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/** The gateway trusts `ca`, and takes no proxy from the machine. */
export function gatewaySettings(ca: TestCa, more: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const unset = PROXY_VARIABLES.flatMap((name) => [name, name.toLowerCase()]).map((name) => [name, undefined]);
  return { ...Object.fromEntries(unset), NODE_EXTRA_CA_CERTS: ca.file, ...more };
}
