// The small pages that the control plane writes itself, outside the web client.
import { createHash } from "node:crypto";

const STYLE = `
  :root { color-scheme: dark; background: #14171d; color: #e6e9ef; font: 16px/1.5 system-ui, sans-serif }
  main { max-width: 30rem; margin: 22vh auto 0; padding: 0 1rem; text-align: center; overflow-wrap: anywhere }
  h1 { font-size: 1.35rem; line-height: 1.3 }
  p { color: #b4bac6 }
  a { color: #5fe39a }
  code { color: #e6e9ef; white-space: nowrap }
  input, button { box-sizing: border-box; min-height: 44px; margin: .25rem; padding: 0 1rem; border-radius: 8px; font: inherit }
  input { border: 1px solid #5d6675; background: none; font-family: ui-monospace, monospace; text-align: center }
  button { border: 0; background: #5fe39a; color: #14171d; font-weight: 600; cursor: pointer }`;

/** The start of such a page's Content-Security-Policy. */
export const SMALL_PAGE_POLICY = `default-src 'none'; style-src ${hashSource(STYLE)}`;

/** In `text`, what is between backticks is a command. `html` follows it, and must be escaped already. */
export function smallPage(title: string, text: string, html: string): string {
  const paragraph = escapeHtml(text).replace(/`(.*?)`/g, "<code>$1</code>");
  return `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
<main aria-live="polite"><h1>${escapeHtml(title)}</h1><p>${paragraph}</p>
${html}</main>
</html>`;
}

/** For text, and for a value between double quotes. */
export function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
}

export function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
