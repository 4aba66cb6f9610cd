// Loads something for a component, and aborts the load when the component is removed or its inputs change.
import { useEffect, useRef, useState } from "preact/hooks";
import { errorText } from "./error-text.js";

/** Neither field is set while it loads. */
export interface Loaded<Value> {
  value?: Value;
  problem?: string;
}

export function useLoaded<Value>(load: (signal: AbortSignal) => Promise<Value>, inputs: unknown[]): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value>>({});
  useEffect(() => {
    const loading = new AbortController();
    const settle = (result: Loaded<Value>): void => {
      if (!loading.signal.aborted) setLoaded(result);
    };
    setLoaded({});
    load(loading.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ problem: errorText(error) }),
    );
    return () => loading.abort();
  }, inputs);
  return loaded;
}

export interface Reloaded<Value> extends Loaded<Value> {
  reload(): void;
}

/** As `useLoaded`, but the last value stays while the next one loads, and if that fails. */
export function useReloaded<Value>(load: (signal: AbortSignal) => Promise<Value>, inputs: unknown[]): Reloaded<Value> {
  const [loads, setLoads] = useState(0);
  const { value, problem } = useLoaded(load, [...inputs, loads]);
  const last = useRef(value);
  last.current = value ?? last.current;
  return { value: last.current, problem, reload: () => setLoads((count) => count + 1) };
}
