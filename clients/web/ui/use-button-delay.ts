// Holds a question's buttons back until it can have been read.
import { useLayoutEffect, useState } from "preact/hooks";

/** Longer than the gap in a double tap or a double click, which systems allow to be 500 ms. */
const READING_MS = 700;

/**
 * False at first, and meanwhile every click is dropped, whether it comes from a finger, the mouse or a key.
 * It turns true once the page has been in view and untouched for a moment, so a run of taps or keys never gets there.
 */
export function useReadingTime(): boolean {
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
    const over = new AbortController();
    const options = { capture: true, signal: over.signal };
    // A press that began too early must not count when it ends, however long it is held.
    for (const type of ["pointerdown", "keydown"]) window.addEventListener(type, stop, options);
    for (const type of ["pointerup", "pointercancel", "keyup", "visibilitychange"]) {
      window.addEventListener(type, restart, options);
    }
    // A key that was let go in another window is never reported.
    window.addEventListener("focus", restart, { signal: over.signal });
    window.addEventListener("click", dropClick, options);
    restart();
    return () => {
      stop();
      over.abort();
    };
  }, [isRead]);
  return isRead;
}
