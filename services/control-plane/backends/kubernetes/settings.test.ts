import { expect, test } from "vitest";
import { readKubernetesSettings } from "./settings.js";

const read = (env) => readKubernetesSettings({ NETCLODE_AGENT_IMAGE: "agent:1", ...env });

test("the defaults are a pool of two unprivileged sandboxes", () => {
  expect(read({})).toMatchObject({ NETCLODE_POOL_SIZE: 2, NETCLODE_DOCKER: "off", NETCLODE_DEFAULT_MEMORY: 2 ** 32 });
});

test.for([
  ["NETCLODE_AGENT_IMAGE", " "],
  ["NETCLODE_POOL_SIZE", "-1"],
  ["NETCLODE_DEFAULT_CPUS", "0.0"],
  ["NETCLODE_DEFAULT_DISK", "10"],
  ["NETCLODE_RESERVED_CPU_SHARE", "1.5"],
  ["NETCLODE_NODE_SELECTOR", "pool=sandboxes"],
  ["NETCLODE_DOCKER", "true"],
])("%s=%s is refused by name", ([name, value]) => {
  expect(() => read({ [name]: value })).toThrow(`${name}: `);
});

test("Docker needs a runtime class, or the explicit opt-in", () => {
  expect(() => read({ NETCLODE_DOCKER: "runtime-class" })).toThrow(/NETCLODE_RUNTIME_CLASS.*root on the node/);
  expect(read({ NETCLODE_DOCKER: "runtime-class", NETCLODE_RUNTIME_CLASS: "kata" }).NETCLODE_RUNTIME_CLASS).toBe(
    "kata",
  );
  expect(read({ NETCLODE_DOCKER: "root-on-node" }).NETCLODE_DOCKER).toBe("root-on-node");
});
