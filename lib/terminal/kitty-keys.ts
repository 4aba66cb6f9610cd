// The flags of the kitty keyboard protocol. Each screen has a stack of them: a base value, then each that was pushed.

const CSI = "\x1b[";
const MAX_DEPTH = 10;

/** `CSI > flags u`. A full stack loses the oldest value that was pushed. */
export function pushKittyKeys(stack: number[], flags: number): void {
  stack.push(flags);
  if (stack.length > MAX_DEPTH) stack.splice(1, 1);
}

/** `CSI < count u`. Popping more than was pushed also resets the base value. */
export function popKittyKeys(stack: number[], count: number): void {
  const left = stack.length - Math.max(1, count);
  stack.length = Math.max(1, left);
  if (left < 1) stack[0] = 0;
}

/** `CSI = flags ; mode u`. Mode 2 adds the flags to the current ones, 3 removes them, and any other replaces them. */
export function setKittyKeys(stack: number[], flags: number, mode: number): void {
  const current = stack.pop() ?? 0;
  if (mode === 2) stack.push(current | flags);
  else if (mode === 3) stack.push(current & ~flags);
  else stack.push(flags);
}

/** The sequences that build this stack in a terminal that has its defaults. */
export function replayKittyKeys([base, ...pushed]: number[]): string {
  return (base ? `${CSI}=${base};1u` : "") + pushed.map((flags) => `${CSI}>${flags}u`).join("");
}

/** The sequences that return a terminal with this stack to its defaults. */
export function undoKittyKeys([base, ...pushed]: number[]): string {
  return (pushed.length > 0 ? `${CSI}<${pushed.length}u` : "") + (base ? `${CSI}=0;1u` : "");
}
