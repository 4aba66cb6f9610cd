// A proxy with a 50 ms round trip, in a process of its own so that the harness cannot delay it further.
import { LinkProxy } from "../support/network-proxy.js";

const proxy = await LinkProxy.start({ host: "127.0.0.1", port: Number(process.argv[2]) });
proxy.delayMs = 25;
process.send(proxy.port);
process.once("disconnect", () => process.exit());
