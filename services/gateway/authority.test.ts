import { once } from "node:events";
import { connect as connectTcp, createServer } from "node:net";
import { connect, TLSSocket } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { GatewayKey } from "#lib/gateway/gateway-key.js";
import { Authority } from "./authority.js";

const newKey = () => new GatewayKey(GatewayKey.generate(), "the key");

/** Shakes hands with a server that answers as `host`, and returns its certificate. */
async function visit(server: Authority, host: string, trusted: Authority) {
  const secureContext = await server.contextFor(host);
  const listener = createServer((socket) =>
    new TLSSocket(socket, { isServer: true, secureContext }).on("error", () => {}),
  );
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const socket = connectTcp(listener.address().port, "127.0.0.1");
  const client = connect({ socket, host, ca: trusted.certificate });
  onTestFinished(() => {
    client.destroy();
    listener.close();
  });
  await once(client, "secureConnect");
  return client.getPeerX509Certificate();
}

test.each([`${"long.".repeat(20)}example`, "192.0.2.1"])("%s is trusted whichever replica answers", async (host) => {
  const key = newKey();
  const certificate = await visit(await Authority.open(key), host, await Authority.open(key));
  expect(certificate.subjectAltName).toContain(host);
  expect(certificate.ca).toBe(false);
});

test("another installation's gateway is not trusted", async () => {
  const [ours, theirs] = await Promise.all([Authority.open(newKey()), Authority.open(newKey())]);
  await expect(visit(theirs, "a.example", ours)).rejects.toThrow(/verify|signature/);
});
