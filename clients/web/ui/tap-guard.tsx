// Drops the taps that were aimed at whatever was in a place before these buttons came or moved there.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than the gap in a double tap or a double click, which systems allow to be 500 ms. */
const SETTLE_MS = 600;

export interface TapGuardProps {
  /** Stands for what is shown. Each change of it starts the delay again. */
  content: unknown;
  class?: string;
  children: ComponentChildren;
}

/** Unlike `useButtonDelay`, it leaves the rest of the page alone, so it suits what is not modal. */
export function TapGuard({ content, class: className, children }: TapGuardProps): VNode {
  const [settled, setSettled] = useState<{ content: unknown } | undefined>(undefined);
  const [earlyPresses, setEarlyPresses] = useState(0);
  const isSettled = settled !== undefined && settled.content === content;
  useLayoutEffect(() => {
    setSettled(undefined);
    const timer = setTimeout(() => setSettled({ content }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [content, earlyPresses]);

  // A press counts only if it began on what is shown now, however long it is held. A run of early ones never counts.
  const pressedOn = useRef<typeof settled>(undefined);
  const notePress = (): void => {
    pressedOn.current = isSettled ? settled : undefined;
    if (!isSettled) setEarlyPresses((count) => count + 1);
  };
  const dropIfEarly = (event: MouseEvent): void => {
    const isFromKey = event.detail === 0;
    // The first half of a double click may have closed a menu that lay over these buttons.
    const isSinglePress = event.detail === 1 && pressedOn.current === settled;
    if (isSettled && (isFromKey || isSinglePress)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  return (
    <fieldset
      class={`tap-guard ${className ?? ""}`}
      aria-disabled={!isSettled}
      onPointerDownCapture={notePress}
      onClickCapture={dropIfEarly}
    >
      {children}
    </fieldset>
  );
}
