// The certificate authorities that this machine trusts.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { rootCertificates } from "node:tls";

/** Where Debian and Arch, Fedora, openSUSE and Alpine keep them. */
const BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** The file's real path, if the system has one. */
export function findSystemRoots(): string | undefined {
  const path = BUNDLES.find(existsSync);
  return path && realpathSync(path);
}

/** In PEM. A system that has none, such as a slim container image, gets Node's. */
export function readSystemRoots(): string {
  const path = findSystemRoots();
  return path ? readFileSync(path, "utf8") : rootCertificates.join("\n");
}
