// SecretService: sets, lists and deletes the caller's own secrets.
import type { Router } from "#lib/rpc/node/router.js";
import { SecretService } from "#proto/netclode/v1/secret_pb.js";
import type { Secrets } from "../network/secrets.js";
import type { Call } from "./call-guard.js";

const { method } = SecretService;

export function addSecretService(router: Router<Call>, secrets: Secrets): void {
  router.unary(method.setSecret, async ({ name, value, hosts }, { principal, audit }) => {
    const stored = await secrets.set(principal.user, name, value, hosts);
    audit.target = name;
    return { secret: { name, hosts: stored.hosts } };
  });
  router.unary(method.listSecrets, async (_request, { principal }) => ({
    secrets: (await secrets.list(principal.user)).map(({ name, hosts }) => ({ name, hosts })),
  }));
  router.unary(method.deleteSecret, async ({ name }, { principal, audit }) => {
    await secrets.delete(principal.user, name);
    audit.target = name;
    return {};
  });
}
