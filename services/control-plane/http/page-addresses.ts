// Where a browser on another device finds the web client.
import { networkInterfaces } from "node:os";
import type { ListenAddress } from "../../../lib/urls/listen-address.js";

/** Bridges to containers and virtual machines, which no phone is on. */
const VIRTUAL_INTERFACE = /^(docker|br-|veth|virbr|vmnet|cni|flannel|bridge)/;

export interface PageAddresses {
  publicUrl: string | undefined;
  networkUrl: string | undefined;
}

/** `url` is the one that the server listens on. Call it when needed, since a laptop changes networks. */
export function pageAddresses(
  url: string,
  listen: readonly ListenAddress[],
  publicUrl: URL | undefined,
): PageAddresses {
  const isOnEveryAddress = listen.some(({ host }) => host === "0.0.0.0" || host === "::");
  const own = Object.entries(isOnEveryAddress ? networkInterfaces() : {})
    .flatMap(([name, addresses = []]) => (VIRTUAL_INTERFACE.test(name) ? [] : addresses))
    .find(({ family, internal }) => family === "IPv4" && !internal);
  return {
    publicUrl: publicUrl && publicUrl.origin + publicUrl.pathname,
    networkUrl: own && Object.assign(new URL(url), { hostname: own.address }).origin,
  };
}
