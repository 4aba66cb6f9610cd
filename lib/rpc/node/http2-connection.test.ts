import { once } from "node:events";
import { createServer } from "node:http2";
import { expect, onTestFinished, test, vi } from "vitest";
import { TokenService } from "#proto/netclode/v1/token_pb.js";
import { Http2Connection } from "./http2-connection.js";
import { Router } from "./router.js";

// The corruption that this prevents shows only now and then, or under valgrind.
test("closing a connection as soon as an answer has come resets no stream inside Node's parser", async () => {
  const { getCaller, listTokens } = TokenService.method;
  const router = new Router((_call, run) => run({}));
  router.unary(getCaller, async () => ({}));
  router.unary(listTokens, () => new Promise(() => {}));
  const server = createServer(router.httpHandler()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const connection = new Http2Connection(`http://127.0.0.1:${server.address().port}`, 1024);

  const unanswered = connection.call(listTokens, {});
  const [session] = connection.sessions.keys();
  const destroy = vi.spyOn(session, "destroy");
  await connection.call(getCaller, {});
  connection.close();
  expect(destroy).not.toHaveBeenCalled();
  await expect(unanswered).rejects.toMatchObject({ reason: "unavailable" });
});
