import { expect, test } from "vitest";
import { parseTargetUrl, shownUrl } from "./target-url.js";

test.for([" https://example.org/a \n", '"https://example.org/a"', "<HTTPS://Example.ORG:443/a#part>"])(
  "%j is read as it was meant",
  (typed) => expect(parseTargetUrl(typed, "json").href).toBe("https://example.org/a"),
);

test.for([
  ["", "json", /must start with https/],
  ["example.org/s3cret", "json", /must start with https/],
  ["ftp://example.org/s3cret", "json", /must start with https/],
  ["https:///s3cret", "json", /host or port/],
  ["https://example.org:99999/s3cret", "json", /host or port/],
  ["https://example.org:0/s3cret", "json", /between 1 and 65535/],
  ["https://example.org/s3cret two", "json", /a space/],
  ["https://example.org/s3cret\r\nHost: other", "json", /control character/],
  ["https://me:s3cret%@example.org/", "json", /stray %/],
  [`https://example.org/${"s3cret".repeat(400)}`, "json", /longer than 2048/],
  [`https://example.org/${"é".repeat(400)}`, "json", /longer than 2048/],
  ["https://example.org", "ntfy", /its topic/],
  ["http://example.org/s3cret", "push", /must start with https:\/\/\.$/],
])("bad URL %# is refused with the cause, and is not quoted", ([typed, format, cause]) => {
  expect(() => parseTargetUrl(typed, format)).toThrow(cause);
  expect(() => parseTargetUrl(typed, format)).not.toThrow(/s3cret/);
});

test.for([
  ["https://example.org/", "json", "https://example.org/"],
  ["https://me:pass@example.org/api/hook", "json", "https://example.org/api/hook"],
  ["https://example.org/hook?key=abc", "json", "https://example.org/hook?…"],
  ["https://example.org/services/T01/B02/0123456789abcdWXYZ", "slack", "https://example.org/services/…WXYZ"],
  ["https://example.org/alerts", "ntfy", "https://example.org/…"],
])("%s is shown without its secrets", ([url, format, shown]) => expect(shownUrl({ url, format })).toBe(shown));
