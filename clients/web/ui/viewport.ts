// Tracks the viewport: its size, the soft keyboard, and whether the page is visible and has the focus.
import { type ReadonlySignal, signal } from "@preact/signals";

/** Keep it the same as in the style sheets. */
const NARROW = "(max-width: 899px)";

/** iOS lays its keyboard over the page instead of resizing it, so the layout goes by what is left visible. */
export function followVisualViewport(): void {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const update = (): void => {
    // A page that the user has zoomed into keeps its layout.
    if (viewport.scale > 1.01) return;
    const { style, classList, clientHeight } = document.documentElement;
    style.setProperty("--visible-height", `${viewport.height}px`);
    style.setProperty("--visible-top", `${viewport.offsetTop}px`);
    classList.toggle("under-keyboard", viewport.height < clientHeight - 100);
  };
  viewport.addEventListener("resize", update);
  viewport.addEventListener("scroll", update);
  update();
}

export function trackVisibility(): ReadonlySignal<boolean> {
  return track(document, ["visibilitychange"], () => document.visibilityState === "visible");
}

/**
 * Whether the page's window has the keyboard's focus. An app that comes to the front may get it with no focus event.
 */
export function trackFocus(): ReadonlySignal<boolean> {
  return track(window, ["focus", "blur", "visibilitychange", "pointerup"], () => document.hasFocus());
}

export function trackNarrowness(): ReadonlySignal<boolean> {
  const query = matchMedia(NARROW);
  return track(query, ["change"], () => query.matches);
}

/** On a touch screen, focusing a field raises a keyboard over half the screen, so the page leaves that to the user. */
export function isTouchScreen(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}

function track(target: EventTarget, events: string[], read: () => boolean): ReadonlySignal<boolean> {
  const state = signal(read());
  const update = (): void => {
    state.value = read();
  };
  for (const event of events) target.addEventListener(event, update);
  return state;
}
