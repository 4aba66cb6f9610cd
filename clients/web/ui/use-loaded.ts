// Loads something for a component, and gives it up when the component goes.
import { useEffect, useState } from "preact/hooks";
import { problemOf } from "./error-text.js";

/** Neither field is set while it loads. */
export interface Loaded<Value> {
  value?: Value;
  problem?: string;
}

export function useLoaded<Value>(load: (signal: AbortSignal) => Promise<Value>, inputs: unknown[]): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value>>({});
  useEffect(() => {
    const gone = new AbortController();
    const settle = (result: Loaded<Value>): unknown => gone.signal.aborted || setLoaded(result);
    setLoaded({});
    load(gone.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ problem: problemOf(error) }),
    );
    return () => gone.abort();
  }, inputs);
  return loaded;
}
