// A proxy with a 50 ms round trip, in a process of its own so that the harness cannot delay it further.
import { NetworkProxy } from "../support/network-proxy.js";

const proxy = await NetworkProxy.start({ host: "127.0.0.1", port: Number(process.argv[2]) });
proxy.delayMs = 25;
process.send(proxy.port);
process.once("disconnect", () => process.exit());
