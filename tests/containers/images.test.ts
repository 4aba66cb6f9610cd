// The operator's named images, for local sessions.
import { expect, onTestFinished, test } from "vitest";
import { AgentImage } from "#services/control-plane/backends/local/runtimes/container/agent-image.js";
import { ownLocalHost } from "../support/local-host.js";
import { ENGINE, engine } from "./support/engine.js";

test("a session gets a container for its image, and keeps that through a resume, even once it is not listed", async () => {
  const ref = `localhost/netclode-flavour:${process.pid}`;
  const draft = engine("create", new AgentImage().tag);
  engine("commit", "--change", "LABEL flavour=mint", draft, ref);
  engine("rm", draft);
  onTestFinished(() => void engine("image", "rm", "--no-prune", ref));
  const host = ownLocalHost({ NETCLODE_CONTAINER_ENGINE: ENGINE, NETCLODE_AUTO_SNAPSHOTS: "0" });
  const flavourOf = (id: string) =>
    JSON.parse(engine("container", "inspect", `netclode-${id}`))[0].Config.Labels.flavour;

  const session = await host.with({ NETCLODE_IMAGES: `mint=${ref}` }).json("sessions", "create", "--image", "Mint");
  expect(session).toMatchObject({ image: "mint", runtime: "container" });
  expect(flavourOf(session.id)).toBe("mint");
  await host.client().sessions.pause(session);
  await host.server.stop();
  expect(await host.client().sessions.images()).toEqual(["default"]);
  expect(await host.client().sessions.resume(session.id)).toMatchObject({ image: "mint", status: "ready" });
  expect(flavourOf(session.id)).toBe("mint");
  expect(await host.client().sessions.create({ fork: session, wait: false })).toMatchObject({ image: "mint" });
});
