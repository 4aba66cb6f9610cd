// Keeps the reset of an HTTP/2 stream out of Node's parser.

/**
 * Whatever follows the last frame of a stream, an `await` too, still runs inside the parser. If that stream and then
 * another are reset from there, the second reset frees the first stream under the parser, which corrupts the heap.
 */
export function outsideParser(reset: () => void): void {
  setImmediate(reset);
}
