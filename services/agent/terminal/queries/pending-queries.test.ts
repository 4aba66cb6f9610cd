import { expect, test, vi } from "vitest";
import { PendingQueries } from "./pending-queries.js";

function asked(...kinds: string[]) {
  const queries = new PendingQueries();
  const answers = kinds.map((replyKind, index) => {
    const answerInstead = vi.fn();
    queries.add({ offset: 10 * (index + 1), bytes: Buffer.alloc(0), replyKind, answerInstead });
    queries.markNextSent();
    return answerInstead;
  });
  return { queries, answered: () => answers.map((answer) => answer.mock.calls.length) };
}

test("a query that a lost viewer did not answer is answered by the agent, and its late reply is dropped", () => {
  const { queries, answered } = asked("R", "c");
  expect(queries.takeReply("R", "reply")).toBe("reply");
  queries.answerAll(Date.now());
  queries.answerAll(Date.now());
  expect(answered()).toEqual([0, 1]);
  expect([queries.takeReply("c", "late"), queries.takeReply("c", "next")]).toEqual(["", "next"]);
});

test("no reply is waited for to a query that never reached the viewer", () => {
  const { queries } = asked("c");
  queries.answerAll(Date.now());
  queries.forgetAfter(9);
  expect(queries.takeReply("c", "reply")).toBe("reply");
});

test("a query that the terminal passed over is never answered late", () => {
  const { queries, answered } = asked("u", "c", "]");
  queries.takeReply("c", "reply");
  queries.answerAll(Date.now() + 5_000);
  expect(answered()).toEqual([0, 0, 0]);
});
