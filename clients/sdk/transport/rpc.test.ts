import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../index.js";

test("a call that a proxy holds for good ends with a time-out", async () => {
  const proxy = createServer();
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => {
    vi.useRealTimers();
    proxy.close().closeAllConnections();
  });
  const listing = connect({ url: `http://127.0.0.1:${proxy.address().port}`, token: "token" }).sessions.list();
  await once(proxy, "request");
  vi.advanceTimersByTime(2 * 60_000);
  await expect(listing).rejects.toMatchObject({
    reason: "timeout",
    message: "There was no answer from the control plane in 2m.",
  });
});
