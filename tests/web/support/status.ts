// Programs that report their status as coding agents do, and the app's badge that shows it.
import type { BrowserContext, Worker } from "playwright-core";

/** A shell command that reports a state. `fields` are such as "blocked:kind=permission". */
export function reportCommand(fields: string, message = "") {
  const text = message && `:msg=${Buffer.from(message).toString("base64")}`;
  return String.raw`printf '\e]7501;state=${fields}${text}\e\\'`;
}

/** Starts a program that reports a state, and keeps running until it is sent a key. */
export function report(client, session: string, terminal: string, fields: string, message = "") {
  const line = `clear; echo in-${terminal}; ${reportCommand(fields, message)}; read -rsn1\r`;
  return client.terminals.send(session, line, { terminal });
}

/** Chromium cannot be asked for its badge, so this notes each number in `badge` on its way there. */
export function watchBadge(target: BrowserContext | Worker) {
  const watch = () => {
    const setAppBadge = navigator.setAppBadge?.bind(navigator);
    navigator.setAppBadge = async (count) => {
      globalThis.badge = count;
      await setAppBadge?.(count);
    };
  };
  return "addInitScript" in target ? target.addInitScript(watch) : target.evaluate(watch);
}
