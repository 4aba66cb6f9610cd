import { afterEach, expect, test, vi } from "vitest";
import { UrlRequests } from "./url-requests.js";

const { signal } = new AbortController();

afterEach(() => {
  vi.useRealTimers();
});

test("a request that nobody takes within 90 seconds fails, is withdrawn, and is never offered later", async () => {
  vi.useFakeTimers();
  const urlRequests = new UrlRequests();
  const failure = urlRequests.open("https://example.com/", () => {}, signal).catch((error) => error);
  await vi.advanceTimersByTimeAsync(89_000);
  const early = [];
  urlRequests.addOpener((offer) => early.push(offer));
  await vi.advanceTimersByTimeAsync(1_000);
  expect(await failure).toMatchObject({ reason: "timeout" });
  expect(early).toEqual([{ id: 1, url: "https://example.com/", expiresInMs: 1_000 }, undefined]);

  const late = vi.fn();
  urlRequests.addOpener(late);
  expect(late).not.toHaveBeenCalled();
  expect(vi.getTimerCount()).toBe(0);
});

test("requests are offered one at a time, and only so many may wait", async () => {
  const urlRequests = new UrlRequests();
  const offered = [];
  urlRequests.addOpener((offer) => offered.push(offer?.id));
  const gone = new AbortController();
  const requests = Array.from({ length: 9 }, () => urlRequests.open("http://localhost/", () => {}, gone.signal));
  const settled = Promise.allSettled(requests);
  await expect(requests[8]).rejects.toMatchObject({ reason: "limit" });
  urlRequests.answer(2, true);
  urlRequests.answer(1, false);
  await expect(requests[0]).rejects.toMatchObject({ reason: "failed" });
  expect(offered).toEqual([1, 2]);
  gone.abort();
  expect((await settled).map(({ status }) => status)).not.toContain("fulfilled");
});
