// Long work that can be done a little at a time.

/** A generator that yields wherever its work may be interrupted, and returns the result. */
export type Steps<Result = void> = Generator<void, Result, void>;

/** Does all of the work at once. */
export function finish<Result>(steps: Steps<Result>): Result {
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}
