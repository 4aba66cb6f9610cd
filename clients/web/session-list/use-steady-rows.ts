// Keeps a live list from changing under a finger or the mouse, where a tap would then open the wrong row.
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

/** The order is held for this long after the list was last touched, scrolled or pointed at. */
const HOLD_MS = 2_000;
/** A finger that lands this soon after a row has moved was aimed at what was there before. */
const REACTION_MS = 400;

/** Returns `rows` in the order to show them. `list` is the element whose children they become. */
export function useSteadyRows<Row extends { id: string }>(list: RefObject<HTMLElement | null>, rows: Row[]): Row[] {
  const isHeld = useIsHandled(list);
  const shownIds = useRef<string[]>([]);
  const placeOf = ({ id }: Row): number => {
    const index = shownIds.current.indexOf(id);
    return index === -1 ? shownIds.current.length : index;
  };
  const shown = isHeld ? rows.toSorted((a, b) => placeOf(a) - placeOf(b)) : rows;
  shownIds.current = shown.map(({ id }) => id);
  useDropLateTaps(list);
  return shown;
}

/** True while the user is busy with the list, and for a moment afterwards. */
function useIsHandled(list: RefObject<HTMLElement | null>): boolean {
  const [isHandled, setHandled] = useState(false);
  useEffect(() => {
    const element = list.current as HTMLElement;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isTouched = false;
    const hold = (event?: Event): void => {
      if (event?.type.startsWith("touch")) isTouched = (event as TouchEvent).touches.length > 0;
      setHandled(true);
      clearTimeout(timer);
      timer = setTimeout(release, HOLD_MS);
    };
    const release = (): void => {
      // Moving a row would also take its open menu out of the modal layer.
      if (isTouched || element.querySelector("dialog[open]")) hold();
      else setHandled(false);
    };
    const listeners = new AbortController();
    for (const type of ["touchstart", "touchend", "touchcancel", "pointermove", "wheel", "keydown", "click"]) {
      element.addEventListener(type, hold, { passive: true, signal: listeners.signal });
    }
    return () => {
      clearTimeout(timer);
      listeners.abort();
    };
  }, []);
  return isHandled;
}

/**
 * No event tells of a finger that is on its way to the screen. So a tap on a row that has only just moved is dropped.
 */
function useDropLateTaps(list: RefObject<HTMLElement | null>): void {
  const places = useRef(new Map<Element, { top: number; movedAt: number }>());
  useLayoutEffect(() => {
    const before = places.current;
    places.current = new Map();
    for (const row of (list.current as HTMLElement).querySelectorAll<HTMLElement>(":scope > *")) {
      const place = before.get(row);
      // The first rows take the place of nothing.
      const movedAt = before.size === 0 ? -Infinity : performance.now();
      places.current.set(row, place?.top === row.offsetTop ? place : { top: row.offsetTop, movedAt });
    }
  });
  useEffect(() => {
    const element = list.current as HTMLElement;
    let isLate = false;
    const notePress = ({ pointerType, target }: PointerEvent): void => {
      const place = [...places.current].find(([row]) => row.contains(target as Node))?.[1];
      isLate = pointerType === "touch" && place !== undefined && performance.now() - place.movedAt < REACTION_MS;
    };
    const dropIfLate = (event: Event): void => {
      if (!isLate) return;
      isLate = false;
      event.preventDefault();
      event.stopPropagation();
    };
    const listeners = new AbortController();
    element.addEventListener("pointerdown", notePress, { signal: listeners.signal });
    element.addEventListener("click", dropIfLate, { capture: true, signal: listeners.signal });
    return () => listeners.abort();
  }, []);
}
