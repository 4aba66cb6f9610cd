// A server that answers a client's first bytes with as many MiB as its argument says.
import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import { pipeline, Readable } from "node:stream";

const blocks = Array(Number(process.argv[2])).fill(randomBytes(2 ** 20));
const server = createServer((socket) =>
  socket.on("error", () => {}).once("data", () => pipeline(Readable.from(blocks), socket, () => {})),
);
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.once("disconnect", () => process.exit());
