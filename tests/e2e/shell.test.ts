import { expect, test } from "vitest";
import { predictionSuite } from "../suites/prediction.js";
import { shellSuite } from "../suites/shell.js";
import { useLocalHost } from "../support/local-host.js";
import { PROMPT } from "../support/pty-program.js";

const host = useLocalHost();

shellSuite(() => host);
predictionSuite(() => host);

test("an attach needs one round trip: the shell starts before the CLI has had any answer", async () => {
  const id = await host.session({ name: "one-trip" });
  const { proxy, user } = await host.behindProxy();
  proxy.isOneWay = true;
  const shell = user.onTerminal(["shell", "one-trip"]);
  const { terminals } = host.client();
  await expect.poll(() => terminals.list(id)).toMatchObject([{ name: "main", viewers: 1, cols: 100 }]);
  proxy.isOneWay = false;
  proxy.cut();
  await shell.waitFor(PROMPT);
  expect(await terminals.list(id)).toMatchObject([{ viewers: 1 }]);
});

test("an attach that has been called off resumes nothing, and options may be getters", async () => {
  const id = await host.session();
  const { sessions, terminals } = host.client();
  await sessions.pause(id);
  const calledOff = terminals.attach(id, { signal: AbortSignal.abort(), onOutput() {} });
  await expect(calledOff).rejects.toMatchObject({ reason: "canceled" });
  expect(await sessions.get(id)).toMatchObject({ status: "paused" });

  class Options {
    get terminal() {
      return "second";
    }
    onOutput() {}
  }
  await terminals.attach(id, new Options());
  expect(await terminals.list(id)).toMatchObject([{ name: "second", viewers: 1 }]);
});
