// The package's version, which the bundler writes in.
declare const NETCLODE_VERSION: string | undefined;

export const VERSION: string = typeof NETCLODE_VERSION === "string" ? NETCLODE_VERSION : "unbundled";
