// `delay-proxy.ts PORT [ROUND_TRIP_MS] [udp]`: a proxy on loopback that delays both directions. It has a process of its
// own, so that the harness cannot delay it further.
import { createSocket, type RemoteInfo } from "node:dgram";
import { once } from "node:events";
import { NetworkProxy } from "../support/network-proxy.js";

const LOOPBACK = "127.0.0.1";

async function startTcp(port: number, delayMs: number) {
  const proxy = await NetworkProxy.start({ host: LOOPBACK, port });
  proxy.delayMs = delayMs;
  return proxy.port;
}

/** It serves one client, and sends each reply to wherever that last sent from. */
async function startUdp(port: number, delayMs: number) {
  const near = createSocket("udp4");
  const far = createSocket("udp4");
  let client: RemoteInfo;
  near.on("message", (datagram, sender) => {
    client = sender;
    setTimeout(() => far.send(datagram, port, LOOPBACK), delayMs);
  });
  far.on("message", (datagram) => {
    setTimeout(() => near.send(datagram, client.port, client.address), delayMs);
  });
  await Promise.all([near, far].map((socket) => once(socket.bind(0, LOOPBACK), "listening")));
  return near.address().port;
}

const [port, roundTripMs = "50", protocol = "tcp"] = process.argv.slice(2);
const start = protocol === "udp" ? startUdp : startTcp;
process.send(await start(Number(port), Number(roundTripMs) / 2));
process.once("disconnect", () => process.exit());
