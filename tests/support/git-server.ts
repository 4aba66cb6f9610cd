// Serves the repositories in a folder over Git's HTTP protocol, to those who give the password.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** `login` is USER:PASSWORD. */
export function gitHandler(folder: string, login: string): RequestListener {
  return async (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(login)}`) {
      response.writeHead(401, { "www-authenticate": "Basic" }).end();
      return;
    }
    const url = new URL(request.url, "http://localhost");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "user",
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
    };
    const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(backend.stdin.on("error", () => {}));
    const output = await buffer(backend.stdout);
    const end = output.indexOf("\r\n\r\n");
    const lines = output.subarray(0, end).toString().split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
  };
}

/** Returns HOST:PORT. */
export async function serveGit(folder: string, login: string) {
  const server = createServer(gitHandler(folder, login));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return `127.0.0.1:${server.address().port}`;
}
