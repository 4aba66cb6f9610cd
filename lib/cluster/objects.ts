// What all of netclode's Kubernetes objects have in common: two labels, and the way that a Secret holds text.
import type { V1ObjectMeta, V1Secret } from "@kubernetes/client-node";
import { NetclodeError } from "#lib/base/errors.js";

/** The format of most objects. */
export const FORMAT = 1;

export const COMMON_LABEL = {
  /** Always "netclode". */
  managedBy: "app.kubernetes.io/managed-by",
  format: "netclode.dev/format",
} as const;

export interface Labelled {
  metadata?: V1ObjectMeta;
}

export function labelsFor(more: Record<string, string> = {}): Record<string, string> {
  return { [COMMON_LABEL.managedBy]: "netclode", [COMMON_LABEL.format]: String(FORMAT), ...more };
}

export function isNewerFormat(object: Labelled, knownFormat: number = FORMAT): boolean {
  return formatOf(object) > knownFormat;
}

export function newerFormatError(what: string, object: Labelled, knownFormat: number = FORMAT): NetclodeError {
  return new NetclodeError(
    "unsupported",
    `${what} has format ${formatOf(object)}, but this netclode reads only up to ${knownFormat}. Upgrade the control plane.`,
  );
}

function formatOf(object: Labelled): number {
  return Number(object.metadata?.labels?.[COMMON_LABEL.format]);
}

export function secretOf(metadata: V1ObjectMeta, key: string, value: string): V1Secret {
  return { metadata, data: { [key]: Buffer.from(value).toString("base64") } };
}

export function readSecret(secret: V1Secret, key: string): string {
  return Buffer.from(secret.data?.[key] ?? "", "base64").toString();
}
