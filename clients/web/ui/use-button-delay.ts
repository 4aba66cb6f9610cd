// Keeps a question's buttons inactive until the user has had time to read it.
import { useLayoutEffect, useState } from "preact/hooks";

/** Longer than the gap in a double tap or a double click, which systems allow to be 500 ms. */
const READING_MS = 700;

/**
 * Returns false at first, and meanwhile drops every click, whether it comes from a finger, the mouse or a key. It turns
 * true once the page has been in view and untouched for a moment, so a run of taps or keys cannot answer the question.
 */
export function useButtonDelay(): boolean {
  const [isRead, setRead] = useState(false);
  useLayoutEffect(() => {
    if (isRead) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stop = (): void => clearTimeout(timer);
    const restart = (): void => {
      stop();
      if (document.visibilityState === "visible") timer = setTimeout(() => setRead(true), READING_MS);
    };
    const dropClick = (event: Event): void => {
      event.preventDefault();
      event.stopPropagation();
      restart();
    };
    const listeners = new AbortController();
    const options = { capture: true, signal: listeners.signal };
    // A press that began too early must not count when it ends, however long it is held.
    for (const type of ["pointerdown", "keydown"]) window.addEventListener(type, stop, options);
    for (const type of ["pointerup", "pointercancel", "keyup", "visibilitychange"]) {
      window.addEventListener(type, restart, options);
    }
    // A key that is released in another window sends no keyup here, so regaining the focus also restarts the timer.
    window.addEventListener("focus", restart, { signal: listeners.signal });
    window.addEventListener("click", dropClick, options);
    restart();
    return () => {
      stop();
      listeners.abort();
    };
  }, [isRead]);
  return isRead;
}
