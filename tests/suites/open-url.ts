// How URLs that a sandbox wants opened reach a client, on every backend.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { useSession } from "../support/shared-session.js";
import type { User } from "../support/user.js";

export function openUrlSuite(getUser: () => User) {
  describe("opening URLs", () => {
    const session = useSession(getUser);
    const run = (script: string, options = {}) => getUser().client().exec(session.id, ["sh", "-c", script], options);
    const attach = async (options) => {
      const { terminals } = getUser().client();
      const attachment = await terminals.attach(session.id, { onOutput() {}, ...options });
      onTestFinished(() => attachment.detach());
    };

    test("xdg-open and $BROWSER reach the attached client, and fail with the URL if it declines", async () => {
      const onOpenLink = vi.fn((url) => url.includes("yes"));
      await attach({ onOpenLink });
      expect(await run("xdg-open 'https://bücher.example/yes?a=b c'")).toMatchObject({ code: 0, stderr: "" });
      expect(await run("$BROWSER http://localhost:3000/no")).toMatchObject({
        code: 4,
        stderr: expect.stringContaining("http://localhost:3000/no"),
      });
      expect(onOpenLink.mock.calls.map(([url]) => url)).toEqual([
        "https://xn--bcher-kva.example/yes?a=b%20c",
        "http://localhost:3000/no",
      ]);
    });

    test("only plain http and https URLs are offered", async () => {
      const onOpenLink = vi.fn(() => true);
      await attach({ onOpenLink });
      for (const url of ["file:///etc/hosts", "javascript:1", "--help", "https://example.com@other.example/"])
        expect(await run(`xdg-open ${url}`)).toMatchObject({ code: 4, stderr: expect.stringContaining(url) });
      expect(onOpenLink).not.toHaveBeenCalled();
    });

    test("a request waits for a client, and a read-only viewer is not one", async () => {
      await getUser().ok("terminals", "send", session.id, "");
      const viewer = vi.fn(() => true);
      await attach({ readOnly: true, onOpenLink: viewer });
      const onStderr = vi.fn();
      const result = run("xdg-open https://example.com/", { onStderr });
      await expect.poll(() => onStderr).toHaveBeenCalled();
      await attach({ onOpenLink: () => true });
      expect((await result).code).toBe(0);
      expect(viewer).not.toHaveBeenCalled();
    });

    test("the question is withdrawn when the program gives up", async () => {
      let question: AbortSignal;
      const giveUp = new AbortController();
      const onOpenLink = (_url, { signal }) => {
        question = signal;
        giveUp.abort();
        return new Promise(() => {});
      };
      await attach({ onOpenLink });
      await expect(run("xdg-open https://example.com/", giveUp)).rejects.toMatchObject({ reason: "canceled" });
      await expect.poll(() => question.aborted).toBe(true);
    });
  });
}
