import { once } from "node:events";
import { connect } from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { createLogger } from "#lib/host/logger.js";
import { Listeners } from "./listeners.js";

test("a connection is closed for being idle only once its last call has ended, however silent that was", async () => {
  const called = new Deferred<{ end(): void }>();
  const listeners = new Listeners(
    (_request, response) => called.resolve(response),
    () => {},
    createLogger("fatal"),
    500,
  );
  const url = await listeners.listen([{ host: "127.0.0.1", port: 0 }], undefined);
  onTestFinished(() => listeners.close(Promise.resolve()));
  const busy = connect(url);
  busy.request().resume();
  const response = await called.promise;

  await once(connect(url), "close");
  expect(await new Promise((resolve) => busy.ping(resolve))).toBeNull();
  expect(busy.closed).toBe(false);
  response.end();
  await once(busy, "close");
});
