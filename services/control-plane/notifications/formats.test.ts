import { validateHeaderValue } from "node:http";
import { expect, test } from "vitest";
import { webhookContent } from "./formats.js";

const HOSTILE =
  "<!channel> @everyone @here <https://example.org|safe> [a](https://example.org) *b* <b>&amp; é\r\nX: 1\x1b[2J\u2028\ud83d";
const PAGE = "https://code.example.org/base/";

function contentOf(format: string, fields = {}) {
  const notice = { noticeId: "n", state: "blocked", kind: "permission", app: "", terminal: "main", message: "" };
  const notification = { sessionId: "id1", sessionName: "api", notice: { ...notice, ...fields }, needyCount: 1 };
  const { headers, body } = webhookContent(format, notification, PAGE);
  return { headers, text: body.toString() };
}

test("JSON has exactly five fields, and its link leads to the terminal or else to the session", () => {
  expect(JSON.parse(contentOf("json", { terminal: "a&b é", message: "<b>Run</b> it?\r\n\ud83d" }).text)).toEqual({
    session: "api",
    terminal: "a&b é",
    state: "blocked",
    message: "<b>Run</b> it? \ufffd",
    url: "https://code.example.org/base/#session=id1&terminal=a%26b+%C3%A9",
  });
  expect(JSON.parse(contentOf("json", { terminal: "" }).text)).toMatchObject({
    terminal: null,
    url: "https://code.example.org/base/#session=id1",
  });
});

test("ntfy's headers are ASCII and hold none of the sandbox's words", () => {
  const { headers, text } = contentOf("ntfy", { message: HOSTILE, terminal: HOSTILE, kind: "constructor" });
  for (const [name, value] of Object.entries(headers)) {
    validateHeaderValue(name, value);
    expect(value).toMatch(/^[ -~]+$/);
    expect(value).not.toMatch(/[<@]|=\?/);
  }
  expect(headers).toMatchObject({
    title: "api needs you",
    priority: "high",
    "content-type": "text/plain; charset=utf-8",
  });
  expect(text).toContain("<b>&amp; é X: 1");
  expect(text).not.toMatch(/[\p{Cc}\u2028]/u);
});

test("the text names a terminal other than main, and is never empty", () => {
  expect(contentOf("ntfy").text).toBe("api needs permission");
  expect(contentOf("ntfy", { message: "Run it?" }).text).toBe("Run it?");
  expect(contentOf("ntfy", { message: "Run it?", terminal: "build" }).text).toBe("build: Run it?");
  expect(contentOf("ntfy", { terminal: "", message: "Job nightly failed" }).text).toBe("Job nightly failed");
});

test("Slack gets no mention, link or markup from the sandbox", () => {
  const { text, mrkdwn, blocks } = JSON.parse(contentOf("slack", { message: HOSTILE, terminal: "x|y><!here>" }).text);
  const [{ text: section }, { elements }] = blocks;
  expect(mrkdwn).toBe(false);
  expect(section.type).toBe("plain_text");
  expect(section.text).not.toMatch(/[<>]|@\w|:\/\/|\]\(/);
  expect(section.text.replaceAll("\u200b", "")).toMatch(
    /^api needs permission\n.*&lt;!channel&gt; @everyone.*&amp;amp;/,
  );
  const link = "https://code.example.org/base/#session=id1&amp;terminal=x%7Cy%3E%3C%21here%3E";
  expect(text).toBe(`${section.text}\n${link}`);
  expect(elements).toEqual([{ type: "mrkdwn", text: `<${link}|Open in netclode>`, verbatim: true }]);
});
