// Opens the addresses that come out of a sandbox: only http and https, and with no hold on this page.
import type { Page } from "../context.js";

export function openLink({ toasts }: Page, address: string): void {
  const url = webUrl(address);
  if (url) window.open(url, "_blank", "noopener,noreferrer");
  else toasts.fail("Only http and https links can be opened.");
}

/** Resolves to whether it was opened. */
export async function askToOpen(page: Page, address: string, title: string): Promise<boolean> {
  const url = webUrl(address);
  if (!url) return false;
  const isAgreed = await page.questions.ask({
    title,
    text: `It leads to ${url.host}.`,
    detail: url.href,
    action: "Open",
  });
  if (isAgreed) openLink(page, url.href);
  return isAgreed;
}

function webUrl(address: string): URL | undefined {
  try {
    const url = new URL(address);
    return url.protocol === "http:" || url.protocol === "https:" ? url : undefined;
  } catch {
    return undefined;
  }
}
