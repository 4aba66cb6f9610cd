// The web client, as the control plane's image serves it.
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { PROMPT } from "../support/pty-program.js";
import { useBrowser } from "../web/support/browser.js";
import { rolledOut, useInstallation } from "./support/installation.js";
import { kubectl } from "./support/kubectl.js";

const netclode = useInstallation();
const browser = useBrowser();

test("`netclode web` signs a browser in through kubectl, and its shell outlives a rolling restart", async () => {
  const command = netclode.operator.spawn(["web", "--no-open", await netclode.operator.session()]);
  onTestFinished(() => {
    command.kill();
  });
  const [link] = await once(command.stdout, "data");
  const web = await browser.blank();
  await web.page.goto(String(link).trim());
  await web.waitFor(PROMPT);
  await web.enter("kept=$((6 * 7)); echo before-$kept");
  await web.waitFor("before-42");

  await kubectl(["-n", "netclode", "rollout", "restart", "deployment/control-plane"]);
  await rolledOut();
  await web.enter("echo after-$kept");
  await expect.poll(() => web.screen()).toContain("after-42");
});
