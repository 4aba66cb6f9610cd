// Reads NO_PROXY, the list of hosts that are reached without a proxy.
import { readAuthority, type Target } from "./target.js";

/** Whether a NO_PROXY list takes in the target. A name covers all names below it, and a range covers nothing. */
export function isExempt(noProxy: string, target: Target): boolean {
  return (noProxy.match(/[^\s,]+/g) ?? []).some((entry) => {
    if (entry === "*") return true;
    // An IPv6 address is listed without brackets.
    const authority = /^[^[]*:.*:/.test(entry) ? `[${entry}]` : entry.replace(/^\*?\./, "");
    const { host, port = target.port } = readAuthority(authority) ?? {};
    return host !== undefined && port === target.port && `.${target.host}`.endsWith(`.${host}`);
  });
}
