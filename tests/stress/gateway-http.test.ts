// The corners of HTTP through a local gateway, and the bounds on what one session can make it hold.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "#clients/sdk/node/index.js";
import { MAX_CONNECTIONS_PER_SESSION, PROXY_PORT } from "#lib/gateway/names.js";
import { MIB } from "#proto/limits.js";
import { gatewaySettings, Wire } from "../support/gateway-host.js";
import { TestHost, useTestCa } from "../support/https-hosts.js";
import { useLocalHost } from "../support/local-host.js";
import { agentPid, descriptors, residentMib } from "../support/proc.js";
import { SessionFiles } from "../support/session-files.js";

/** Nine tenths of it is one silence. */
const STREAM_SECONDS = Number(process.env.STREAM_SECONDS ?? 2);
const VALUE = "made-up-value";

const ca = useTestCa();
const host = useLocalHost(gatewaySettings(ca));
const tls = ca.issue("host.netclode.internal");
const hosts = {
  decrypted: await TestHost.start({ tls }),
  tunnelled: await TestHost.start({ tls }),
  plain: await TestHost.start(),
};
let client: ReturnType<typeof connect>;
let session: SessionFiles;
let neighbour: SessionFiles;
let placeholder: string;

beforeAll(async () => {
  client = connect({ env: host.env });
  await client.secrets.set("KEY", VALUE, { hosts: [hosts.decrypted.target] });
  const options = { secrets: ["KEY"], allow: [hosts.tunnelled.target, hosts.plain.target] };
  const create = async () => new SessionFiles(client, (await client.sessions.create(options)).id);
  [session, neighbour] = await Promise.all([create(), create()]);
  placeholder =
    await session.sh(`{ cat $SSL_CERT_FILE; echo '${ca.pem}'; } >~/roots; echo "cacert $HOME/roots" >~/.curlrc
    echo $KEY`);
});

afterAll(() => {
  client.close();
  for (const one of Object.values(hosts)) one.close();
});

const dial = (from = session) => Wire.toGateway(host, from.id);
const gatewayPid = () => host.gatewayProcesses().gateway.pid;
const sha1 = (data: Buffer) => createHash("sha1").update(data).digest("hex");

/** A TCP server that the session may reach. Returns its HOST:PORT. */
async function serveTcp(serve: (socket: Socket) => void) {
  const server = createServer({ allowHalfOpen: true }, (socket) => serve(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
  });
  const target = `host.netclode.internal:${server.address().port}`;
  await client.network.allow(session.id, [target]);
  return target;
}

describe.each(["decrypted", "plain"] as const)("%s requests", (kind) => {
  const server = hosts[kind];
  /** A connection, and what sends a request's head on it. */
  async function open() {
    const wire = kind === "plain" ? dial() : await dial().secure(server);
    const ask = (line: string, ...headers: string[]) => {
      const [method, path, version = "HTTP/1.1"] = line.split(" ");
      const url = kind === "plain" ? server.url + path : path;
      return wire.send(`${method} ${url} ${version}`, `Host: ${server.target}`, ...headers);
    };
    return { wire, ask };
  }

  test("a large upload arrives whole, with a length, in chunks, or after Expect", async () => {
    const url = server.on("/sum", async (request, response) => response.end(`${sha1(await buffer(request))}\n`));
    const sums = await session.sh(`head -c 20M /dev/urandom >/tmp/large; sha1sum </tmp/large | cut -c-40
      curl -sS -H Expect: -T /tmp/large ${url}
      curl -sS -H Expect: -T - ${url} </tmp/large
      curl -sS -H 'Expect: 100-continue' --expect100-timeout 600 -T /tmp/large ${url}`);
    expect(sums).toMatch(/^(\w{40})(\n\1){3}$/);
    expect(server.requests.at(-2).headers["transfer-encoding"]).toBe("chunked");
  });

  test("answers without a body leave the connection fit for more, and pipelined ones keep their order", async () => {
    server.on("/status", ({ url }, response) => {
      const status = Number(url.slice(-3));
      if (status === 200) response.writeEarlyHints({ link: "</style>; rel=preload" });
      response.writeHead(status, status === 204 ? {} : { "content-length": 4 }).end("body");
    });
    const { wire, ask } = await open();
    for (const line of ["HEAD /status200", "GET /status204", "GET /status304", "POST /status201"]) ask(line);
    ask("GET /status404", "Connection: close");
    const parts = (await wire.ended).match(/(?<=HTTP\/1.1 )[2-5]\d\d|body/g);
    expect(parts.join(" ")).toBe("200 204 304 201 body 404 body");
    expect(new Set(server.requests.slice(-5).map(({ socket }) => socket)).size).toBe(1);
  });

  test("a client of HTTP/1.0 gets no chunks", async () => {
    server.on("/chunks", (_request, response) => response.write("one ", () => response.end("two")));
    const { wire, ask } = await open();
    ask("GET /chunks HTTP/1.0");
    expect(await wire.ended).toMatch(/\r\n\r\none two$/);
    expect(wire.text).not.toMatch(/chunked/);
  });

  test("trailers arrive", async () => {
    server.on("/trailers", async (request, response) => {
      await text(request);
      response.writeHead(200, { trailer: "x-sum" }).addTrailers({ "x-sum": `got ${request.trailers["x-sum"]}` });
      response.end("body");
    });
    const { wire, ask } = await open();
    ask("POST /trailers", "Transfer-Encoding: chunked", "Trailer: x-sum", "Connection: close");
    wire.socket.write(`1\r\na\r\n0\r\nx-sum: ${placeholder}\r\n\r\n`);
    expect(await wire.ended).toContain(`0\r\nx-sum: got ${placeholder}\r\n\r\n`);
  });

  test("an answer that comes during an upload arrives, and the next request does not become its body", async () => {
    server.on("/early", (_request, response) => response.writeHead(413).end("too large"));
    const { wire, ask } = await open();
    ask("PUT /early", "Content-Length: 1000").socket.write("a");
    await wire.waitFor("too large");
    const early = server.last;
    wire.socket.write("a".repeat(999));
    ask("GET /after", "Connection: close");
    expect(await wire.ended).toMatch(/ok$/);
    expect(server.last.url).toBe("/after");
    expect(server.last.socket === early.socket).toBe(false);
  });

  test("a host that answers an upload early and hangs up is heard", async () => {
    const url = server.on("/hang-up", (_request, response) =>
      response.writeHead(413, { connection: "close" }).end("no"),
    );
    const command = `head -c 20M /dev/zero | curl -sS -H Expect: -T - -w ' %{http_code}\\n' ${url}`;
    expect(await session.sh(`for try in 1 2 3 4 5; do ${command}; done | uniq`)).toBe("no 413");
  });

  test("a kept socket that the host has closed is replaced", async () => {
    const { wire, ask } = await open();
    ask("GET /one");
    await wire.waitFor(/ok$/);
    await once(server.last.socket.end(), "close");
    ask("POST /two", "Connection: close");
    expect((await wire.ended).match(/200 OK/g)).toHaveLength(2);
  });

  test("a host that hangs up without an answer gives a 502, or on a kept socket a hang-up", async () => {
    server.on("/drop", ({ socket }) => socket.destroy());
    const fresh = await open();
    fresh.ask("GET /drop");
    await fresh.wire.waitFor(`502 netclode: ${server.target} gave no answer`);
    const kept = await open();
    kept.ask("GET /one");
    kept.ask("GET /drop");
    expect(await kept.wire.ended).toMatch(/ok$/);
  });

  test("a body that is cut short does not look whole", async () => {
    const url = server.on("/cut", ({ url, socket }, response) => {
      response.writeHead(200, url.endsWith("length") ? { "content-length": 100 } : {});
      response.write("part", () => socket.destroy());
    });
    const codes = await session.sh(`for path in chunks length; do curl -s ${url}/$path || echo " failed"; done`);
    expect(codes).toBe("part failed\npart failed");
  });

  test("a client that leaves in the middle of a stream ends it at the host", async () => {
    const { url, response } = server.held();
    const leave = new AbortController();
    const options = { signal: leave.signal, onStdout: () => leave.abort() };
    const closed = response.then((held) => once(held, "close"));
    await expect(client.exec(session.id, ["curl", "-sN", url], options)).rejects.toMatchObject({ reason: "canceled" });
    await closed;
  });

  test("after an upgrade that the host declines, no request passes unchecked", async () => {
    const { wire, ask } = await open();
    // The host's WebSocket library would hang up after declining, which most servers do not.
    const declining = (_request, socket: Socket) => {
      socket.write("HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 8\r\n\r\ndeclined");
      socket.on("error", () => {}).on("data", () => socket.end("unchecked"));
      socket.on("end", () => socket.end());
    };
    const [accepting] = server.server.listeners("upgrade");
    server.server.off("upgrade", accepting).on("upgrade", declining);
    onTestFinished(() => {
      server.server.off("upgrade", declining).on("upgrade", accepting);
    });
    ask("GET /upgrade", "Connection: Upgrade", "Upgrade: h2c");
    wire.send("GET http://elsewhere.test/ HTTP/1.1", "Host: elsewhere.test", "Connection: close");
    expect(await wire.ended).toMatch(/Connection: close\r\n\r\ndeclined$/);
  });

  test("an offer to upgrade that has a body is an ordinary request, and so is the next", async () => {
    const { wire, ask } = await open();
    const body = "a".repeat(300_000);
    ask("POST /offer", "Connection: Upgrade", "Upgrade: h2c", `Content-Length: ${body.length}`).socket.write(body);
    await wire.waitFor(/ok$/);
    expect(server.last.body).toHaveLength(body.length);
    wire.send("GET http://elsewhere.test/ HTTP/1.1", "Host: elsewhere.test", "Connection: close");
    expect(await wire.ended).toContain(" 403 netclode: ");
  });

  test("a host that switches protocols unasked gives a 502", async () => {
    server.on("/switch", ({ socket }) => socket.write("HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n"));
    const { wire, ask } = await open();
    ask("GET /switch");
    await wire.waitFor("502 netclode: ");
  });

  test("large headers pass, and larger ones are refused in either direction", async () => {
    const { wire, ask } = await open();
    const many = Array.from({ length: 450 }, (_, at) => `x-${at}: ${"a".repeat(120)}`);
    ask("GET /many", ...many);
    await wire.waitFor(/ok$/);
    expect(server.last.headers["x-449"]).toHaveLength(120);
    server.on("/wordy", (_request, response) => response.writeHead(200, { large: "a".repeat(70_000) }).end());
    const wordy = await open();
    wordy.ask("GET /wordy");
    await wordy.wire.waitFor("502 netclode: ");
    ask("GET /more", `large: ${"a".repeat(70_000)}`);
    expect(await wire.ended).toContain("HTTP/1.1 431 ");
    expect(server.last.url).toBe("/wordy");
  });

  test("a flood of pipelined requests ends the connection", async () => {
    const { url, response } = server.held();
    const { wire, ask } = await open();
    ask(`GET ${new URL(url).pathname}`);
    await response;
    const before = server.requests.length;
    for (let count = 0; count < 1000; count++) ask("GET /flood");
    await wire.ended;
    expect(server.requests).toHaveLength(before);
  });
});

test("the answer to a TRACE could show the value, so that gets none", async () => {
  await session.sh(`curl -sS -X TRACE -H "x-key: $KEY" ${hosts.decrypted.url}`);
  expect(hosts.decrypted.last).toMatchObject({ method: "TRACE", headers: { "x-key": placeholder } });
});

test("a tunnel lets the host speak first, and passes each half-close on", async () => {
  const target = await serveTcp((socket) => {
    const chunks: Buffer[] = [];
    socket.on("data", (chunk) => chunks.push(chunk)).on("end", () => socket.end(`got ${Buffer.concat(chunks).length}`));
    socket.write("hello\n");
  });
  const program = String.raw`import socket
s = socket.create_connection(("127.0.0.1", ${PROXY_PORT})); s.sendall(b"CONNECT ${target} HTTP/1.1\r\n\r\n")
lines = s.makefile("rb")
while lines.readline() != b"hello\n": pass
s.sendall(bytes(3000000)); s.shutdown(socket.SHUT_WR); print(lines.read().decode())`;
  expect(await session.sh(`python3 -c '${program}'`)).toBe("got 3000000");

  let heard = "";
  const finishesFirst = await serveTcp((socket) => {
    socket.end("bye").on("data", (data) => {
      heard += data;
    });
  });
  const wire = dial().send(`CONNECT ${finishesFirst} HTTP/1.1`);
  wire.socket.write("early ");
  expect(await wire.ended).toMatch(/bye$/);
  wire.socket.end("late");
  await expect.poll(() => heard).toBe("early late");
});

test("a host that answers an upload early and hangs up is heard through a tunnel too", async () => {
  const target = await serveTcp((socket) => socket.once("data", () => socket.write("no", () => socket.destroy())));
  const program = String.raw`import socket
for _ in range(10):
    s = socket.create_connection(("127.0.0.1", ${PROXY_PORT})); s.sendall(b"CONNECT ${target} HTTP/1.1\r\n\r\n"); s.recv(99)
    try: s.sendall(bytes(30000000))
    except OSError: pass
    print(s.recv(99).decode())`;
  expect(await session.sh(`python3 -c '${program}' | uniq`)).toBe("no");
});

test("a tunnel that is full both ways goes when both ends have", async () => {
  let far: Socket;
  const target = await serveTcp((socket) => {
    far = socket;
  });
  const before = descriptors(gatewayPid());
  const wire = dial();
  await wire.connect(target);
  await expect.poll(() => far).toBeDefined();
  const ends = [wire.socket.pause(), far];
  for (const end of ends) end.write(Buffer.alloc(30 * MIB));
  await expect.poll(() => ends.every((end) => end.readableLength > 0)).toBe(true);
  for (const end of ends) end.destroy();
  await expect.poll(() => descriptors(gatewayPid())).toBeLessThanOrEqual(before);
});

test("a download through a tunnel arrives whole at a reader that is slower than the host", async () => {
  const data = randomBytes(20 * MIB);
  const url = hosts.tunnelled.on("/download", (_request, response) => response.end(data));
  expect(await session.sh(`curl -sS ${url} | dd bs=512 status=none | sha1sum`)).toContain(sha1(data));
});

test("what is not HTTP, or no request for a proxy, is refused", async () => {
  for (const line of ["GET / HTTP/1.1", "CONNECT nowhere HTTP/1.1", "GET ftp://elsewhere.test/ HTTP/1.1", "\x05\x01"]) {
    await dial()
      .send(line)
      .waitFor(/^HTTP\/1.1 400 /);
  }
  // A client that takes the secret's host for another kind of server must not leave its connection behind.
  const wire = dial();
  await wire.connect(hosts.decrypted.target);
  wire.socket.write(Buffer.concat([Buffer.from([0x16]), Buffer.alloc(100, "a")]));
  await wire.ended;
});

test("a reader that has stopped holds the host back, and memory stays flat", async () => {
  const piece = randomBytes(MIB);
  const pids = [gatewayPid(), agentPid(host, session.id)];
  const before = pids.map(residentMib);
  const sent = Object.values(hosts).map(() => 0);
  const urls = Object.values(hosts).map((server, at) =>
    server.on("/endless", async (_request, response) => {
      for (; sent[at] < 1000; sent[at]++) await new Promise((resolve) => response.write(piece, resolve));
    }),
  );
  const leave = new AbortController();
  const script = `${urls.map((url) => `curl -s ${url} | sleep 600 &`).join(" ")} wait`;
  const reading = client.exec(session.id, ["bash", "-c", script], leave).catch((error) => error.reason);
  const hasStalled = async () => {
    const earlier = `${sent}`;
    await sleep(300);
    return Math.min(...sent) > 0 && `${sent}` === earlier;
  };
  await expect.poll(hasStalled).toBe(true);
  expect(Math.max(...sent)).toBeLessThan(100);
  for (const [at, pid] of pids.entries()) expect(residentMib(pid) - before[at]).toBeLessThan(60);
  leave.abort();
  expect(await reading).toBe("canceled");
});

test("each piece of a stream arrives before the next is sent, through a long silence", {
  timeout: (STREAM_SECONDS + 90) * 1000,
}, async () => {
  const follow = async (server: TestHost) => {
    const { url, response } = server.held();
    let output = "";
    const onStdout = (data: Uint8Array) => {
      output += Buffer.from(data);
    };
    const result = client.exec(session.id, ["sh", "-c", `curl -sSN -H "x-key: $KEY" ${url}`], { onStdout });
    const held = await response;
    for (const [at, share] of [0.05, 0.9, 0.05].entries()) {
      await sleep(share * STREAM_SECONDS * 1000);
      held.write(`piece ${at}\n`);
      await expect.poll(() => output).toContain(`piece ${at}\n`);
    }
    held.end();
    expect(await result).toMatchObject({ code: 0, stderr: "" });
    return server.last.headers["x-key"];
  };
  expect(await Promise.all(Object.values(hosts).map(follow))).toEqual([VALUE, placeholder, placeholder]);
});

test("a session at its limit of connections is told so, and another is not affected", async () => {
  const before = descriptors(gatewayPid());
  const wires = Array.from({ length: MAX_CONNECTIONS_PER_SESSION }, () => dial(neighbour));
  await expect.poll(() => descriptors(gatewayPid())).toBeGreaterThanOrEqual(MAX_CONNECTIONS_PER_SESSION);
  const curl = `curl -sS ${hosts.plain.url}`;
  expect(await neighbour.sh(curl)).toContain(`${MAX_CONNECTIONS_PER_SESSION} open connections, which is the limit`);
  expect(await session.sh(curl)).toBe("ok");
  for (const { socket } of wires) socket.destroy();
  await expect.poll(() => neighbour.sh(curl)).toBe("ok");
  await expect.poll(() => descriptors(gatewayPid())).toBeLessThanOrEqual(before);
});

test("the log keeps the latest refusals, and they do not push out what was allowed", async () => {
  await neighbour.sh(`curl -s ${hosts.plain.url} 'http://refused-[1-600].test/' >/dev/null`);
  const log = await client.network.log(neighbour.id);
  expect(log.filter(({ allowed }) => !allowed)).toHaveLength(250);
  expect(log[0].host).toBe("refused-600.test");
  expect(log.at(-1)).toMatchObject({ port: hosts.plain.port, allowed: true });
});

test("none of this has left the gateway a connection or an error", async () => {
  await expect.poll(() => Object.values(hosts).map(({ sockets }) => sockets.size)).toEqual([0, 0, 0]);
  expect(readFileSync(join(host.home, "gateway.log"), "utf8")).not.toMatch(/uncaught|Warning/);
});
