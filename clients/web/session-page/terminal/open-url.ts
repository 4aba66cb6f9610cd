// Opens the addresses that come out of a sandbox: only http and https, and with no hold on this page.
import { checkedLink } from "../../../../lib/urls/openable-url.js";
import type { Page } from "../../context.js";

export function openLink(page: Page, address: string): void {
  const url = checked(page, address);
  if (url) window.open(url, "_blank", "noopener,noreferrer");
}

/** Resolves to whether it was opened. Once `signal` aborts, it is not. */
export async function askToOpen(page: Page, address: string, title: string, signal?: AbortSignal): Promise<boolean> {
  const url = checked(page, address);
  if (!url) return false;
  const question = { title, text: `It leads to ${new URL(url).host}.`, detail: url, action: "Open" };
  const isAgreed = await page.questions.ask(question, signal);
  if (isAgreed) openLink(page, url);
  return isAgreed;
}

function checked({ toasts }: Page, address: string): string | undefined {
  try {
    return checkedLink(address);
  } catch (error) {
    toasts.fail(error);
    return undefined;
  }
}
