import { expect, test } from "vitest";
import { endToEndHeaders, swapPlaceholders } from "./headers.js";

const swaps = [{ placeholder: "netclode00", value: "re$&al" }];

test.each([
  ["Bearer netclode00", "Bearer re$&al"],
  ["a=netclode00; b=netclode00", "a=re$&al; b=re$&al"],
  [`Basic ${btoa("git:netclode00")}`, `Basic ${btoa("git:re$&al")}`],
  [`basic ${btoa("netclode00:\xe9")}`, `basic ${btoa("re$&al:\xe9")}`],
  ["Basic netclode00", "Basic re$&al"],
  ["Basic bWU6b3duIGxvZ2luMQ", "Basic bWU6b3duIGxvZ2luMQ"],
  ["Bearer netclode01", "Bearer netclode01"],
])("%s becomes %s", (value, swapped) => {
  expect(swapPlaceholders([["X-Key", value]], swaps).headers).toEqual([["X-Key", swapped]]);
});

test("a value that holds a placeholder is not swapped again, and a request's swaps are bounded", () => {
  const chained = [{ placeholder: "netclode01", value: "netclode00" }, ...swaps];
  expect(swapPlaceholders([["a", "netclode01"]], chained)).toEqual({ headers: [["a", "netclode00"]], count: 1 });
  expect(() => swapPlaceholders(Array(17).fill(["a", "netclode00"]), swaps)).toThrow("16 placeholders");
});

test("only the headers about one connection are dropped, and the rest keep their order and case", () => {
  const raw = [
    "X-B",
    "1",
    "Proxy-Authorization",
    "x",
    "Connection",
    "content-length",
    "Content-Length",
    "0",
    "x-b",
    "2",
  ];
  expect(endToEndHeaders(raw).flat()).toEqual(["X-B", "1", "Content-Length", "0", "x-b", "2"]);
});
