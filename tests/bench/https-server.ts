// An HTTPS server on two ports. Its arguments are the files of its key and certificate, and the MiB of /large.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { pipeline, Readable } from "node:stream";

const [keyFile, certFile, mib] = process.argv.slice(2);
const blocks = Array(Number(mib)).fill(randomBytes(2 ** 20));

function answer(request, response) {
  if (request.url === "/large") {
    response.setHeader("content-length", blocks.length * 2 ** 20);
    pipeline(Readable.from(blocks), response, () => {});
  } else if (request.url.startsWith("/stream")) {
    response.write("first\n");
    setTimeout(() => response.end("last\n"), 50);
  } else {
    response.writeHead(request.headers["x-api-key"] === "real" ? 200 : 401).end("{}");
  }
}

const options = { key: readFileSync(keyFile), cert: readFileSync(certFile), keepAliveTimeout: 0 };
const servers = [0, 1].map(() => createServer(options, answer).listen(0, "127.0.0.1"));
await Promise.all(servers.map((server) => once(server, "listening")));
process.send(servers.map((server) => server.address().port));
process.once("disconnect", () => process.exit());
