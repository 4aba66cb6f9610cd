// Lets the arrow keys, Home and End move through a list.

/** Call it from the list's key handler. `selector` finds its items. */
export function moveFocus(event: KeyboardEvent, selector: string, direction: "vertical" | "horizontal"): void {
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(selector)];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const [previous, next] = direction === "vertical" ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"];
  const indexByKey = { [previous]: at - 1, [next]: at + 1, Home: 0, End: items.length - 1 };
  const target = indexByKey[event.key];
  if (target === undefined) return;
  event.preventDefault();
  items[target]?.focus();
}
