// Saves a file of the workspace on this device. A plain <a href> cannot, since its request would carry no token.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Session } from "#clients/sdk/index.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatBytes } from "#lib/base/units.js";
import { MIB } from "#proto/limits.js";
import { useApp } from "../../context.js";
import { errorText } from "../../ui/error-text.js";

/** The browser holds the whole file before it saves it. */
const MAX_BYTES = 512 * MIB;
/** How long the downloaded data is kept, so that the user has time to answer the browser's question about saving. */
const KEEP_MS = 60_000;

export interface Download {
  /** Set while it runs. */
  percent: number | undefined;
  start(): void;
  cancel(): void;
}

export function useDownload(sessionId: string, path: string): Download {
  const { client, sessions, toasts } = useApp();
  const name = path.split("/").at(-1) ?? "";
  const [percent, setPercent] = useState<number | undefined>(undefined);
  const running = useRef<AbortController | undefined>(undefined);
  const cancel = (): void => running.current?.abort();
  useEffect(() => cancel, []);
  const start = async (): Promise<void> => {
    if (running.current) return;
    running.current = new AbortController();
    setPercent(0);
    try {
      const parts: Blob[] = [];
      let received = 0;
      const options = { keepPaused: true, signal: running.current.signal };
      for await (const { data, sizeBytes } of client.workspace.readAll(sessionId, path, options)) {
        if (sizeBytes > MAX_BYTES) {
          throw new NetclodeError("limit", `The page downloads up to ${formatBytes(MAX_BYTES)}. Use \`netclode cp\`.`);
        }
        parts.push(new Blob([data as Uint8Array<ArrayBuffer>]));
        received += data.length;
        setPercent(Math.floor((100 * received) / (sizeBytes || 1)));
      }
      save(parts, name);
    } catch (error) {
      const session = sessions.all.peek()?.find(({ id }) => id === sessionId);
      const cause = causeOf(error, session);
      if (cause) toasts.failUntilDismissed(`${printable(name)} was not downloaded. ${cause}`);
    } finally {
      running.current = undefined;
      setPercent(undefined);
    }
  };
  return { percent, start, cancel };
}

/**
 * Says why a download failed, or returns undefined if the user cancelled it. When a session stops, its explorer is
 * removed, which also cancels the download. So the session's state is checked before the error is.
 */
function causeOf(error: unknown, session: Session | undefined): string | undefined {
  if (!session || hasReason(error, "session-not-found")) return "The session was deleted.";
  if (session.status === "pausing" || session.status === "paused" || hasReason(error, "session-paused")) {
    return "The session was paused. Resume it, and download the file again.";
  }
  if (session.status === "error") return "The session has failed.";
  return hasReason(error, "canceled") ? undefined : errorText(error);
}

function save(parts: Blob[], name: string): void {
  // With any other type, a browser might show the file as a page of this origin.
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
