// Opens the Kubernetes backend in this process, on a namespace of its own in the real cluster.
import { randomUUID } from "node:crypto";
import { createLogger } from "#lib/host/logger.js";
import type { Backend } from "#services/control-plane/backends/backend.js";
import { openKubernetesBackend } from "#services/control-plane/backends/kubernetes/kubernetes-backend.js";
import type { NewSandbox } from "#services/control-plane/backends/sandboxes.js";
import { CONTEXT, kubectl } from "./kubectl.js";

export async function scratchNamespace() {
  const namespace = `netclode-test-${randomUUID().slice(0, 8)}`;
  await kubectl(["create", "namespace", namespace]);
  await kubectl(["-n", namespace, "wait", "--for=create", "serviceaccount/default"]);
  const opened: Backend[] = [];
  return {
    namespace,
    /** Each call gives one more replica. */
    async open(settings: Record<string, string> = {}) {
      const env = {
        KUBECONFIG: process.env.KUBECONFIG,
        NETCLODE_KUBE_CONTEXT: CONTEXT,
        NETCLODE_SANDBOX_NAMESPACE: namespace,
        NETCLODE_AGENT_IMAGE: "localhost/netclode-agent:dev",
        NETCLODE_POOL_SIZE: "0",
        NETCLODE_DEFAULT_DISK: "1Gi",
        NETCLODE_RESERVED_CPU_SHARE: "0.001",
        NETCLODE_RESERVED_MEMORY_SHARE: "0.01",
        ...settings,
      };
      const backend = await openKubernetesBackend(env, createLogger("silent"));
      opened.push(backend);
      return backend;
    },
    /** The sandboxes of one more replica. */
    async openSandboxes(settings: Record<string, string> = {}) {
      return (await this.open(settings)).sandboxes;
    },
    async remove() {
      await Promise.all(opened.map((backend) => backend.close()));
      await kubectl(["delete", "namespace", namespace, "--wait=false"]);
    },
  };
}

/** For one test: pass it the test's own `onTestFinished`, which is safe among concurrent tests. */
export async function scratch(onTestFinished: (cleanUp: () => Promise<void>) => void) {
  const place = await scratchNamespace();
  onTestFinished(place.remove);
  return place;
}

/** Keeps every pod pending, for tests that are about objects and need not spend the node's time. */
export const NO_NODE = { NETCLODE_NODE_SELECTOR: '{"netclode.dev/test": "nowhere"}', NETCLODE_START_PATIENCE: "1h" };

export function request(name: string, more: Partial<NewSandbox> = {}): NewSandbox {
  const size = { cpus: 0, memoryBytes: 0, diskBytes: 0 };
  const setup = { repos: [], env: {} };
  return { requestId: `for-${name}`, owner: "ada", name, size, setup, maxPerOwner: 0, ...more };
}
