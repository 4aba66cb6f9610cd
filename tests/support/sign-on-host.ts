// A local control plane with single sign-on through a provider of its own, for all the tests of a file.

import { afterAll, beforeAll, beforeEach } from "vitest";
import { freePort } from "./free-port.js";
import { IdentityProvider } from "./identity-provider.js";
import { LocalHost } from "./local-host.js";
import { signOnSettings } from "./sign-on-settings.js";

export function useSignOnHost(settings = {}) {
  const provider = new IdentityProvider();
  const rig = { provider, host: undefined as LocalHost };
  beforeAll(async () => {
    const address = `127.0.0.1:${await freePort()}`;
    await provider.listen(`http://${address}`);
    const own = { NETCLODE_LISTEN: address, NETCLODE_AUTO_SNAPSHOTS: "0" };
    rig.host = new LocalHost({ ...signOnSettings(provider.issuer, `http://${address}`), ...own, ...settings });
    await rig.host.server.start();
  });
  beforeEach(() => {
    Object.assign(provider, { lies: undefined, signsWithWrongKey: false, isDown: false });
  });
  afterAll(async () => {
    provider.close();
    await rig.host.dispose();
  });
  return rig;
}
