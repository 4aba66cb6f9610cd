// exec, cp and forward where HTTP/2 does not get through, and opening URLs in a session that is not isolated.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../suites/cp.js";
import { exchange } from "../suites/forward.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost({ NETCLODE_ISOLATION: "off" });

async function listen(onConnection) {
  const server = createServer({ allowHalfOpen: true }, (socket) => onConnection(socket.on("error", () => {})));
  onTestFinished(() => {
    server.close();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

test("exec, cp and forward work through a proxy that speaks only HTTP/1.1", async () => {
  const port = await listen(async (near) => {
    await once(near, "readable");
    const start = near.read();
    if (!start || start.includes("PRI * HTTP/2")) return near.destroy();
    const far = connect(Number(new URL(host.url).port), "127.0.0.1");
    far.write(start);
    pipeline(near, far, near, () => {});
  });
  const user = host.remote(host.adminToken, `http://127.0.0.1:${port}`);
  const id = await host.session();
  const input = randomBytes(10_000_000);
  expect((await user.run(["exec", id, "--", "tee", "file"], { input })).bytes.equals(input)).toBe(true);

  const client = user.client();
  const local = join(scratchFolder().path, "file");
  await client.download(id, "file", local);
  expect(await client.upload(id, local, "again")).toEqual({ files: 1, bytes: input.length });
  expect(readFileSync(join(host.workspace(id), "again")).equals(input)).toBe(true);

  const forward = await client.forward(id, [{ remote: await listen((socket) => socket.pipe(socket)) }]);
  expect(await exchange(forward.ports[0].local, "echo")).toBe("echo");
  await forward.close();
});

test("a session that is not isolated has its own xdg-open", async () => {
  const id = await host.session();
  const client = host.client();
  const attachment = await client.terminals.attach(id, { onOutput() {}, onOpenLink: () => true });
  expect(await client.exec(id, ["xdg-open", "https://example.com/"])).toMatchObject({ code: 0 });
  await attachment.detach();
});
