// The user's choices on this device.
import { signal } from "@preact/signals";
import { recall, remember } from "./storage.js";

const MIN_FONT_PX = 6;
const MAX_FONT_PX = 32;

export class Preferences {
  readonly fontSize = signal(
    bounded(Number(recall("font-size")) || (Math.min(screen.width, screen.height) < 600 ? 12 : 14)),
  );
  readonly usesScreenReader = signal(recall("screen-reader") === true);

  setFontSize(pixels: number): void {
    if (bounded(pixels) === this.fontSize.value) return;
    this.fontSize.value = bounded(pixels);
    remember("font-size", this.fontSize.value);
  }

  toggleScreenReader(): void {
    this.usesScreenReader.value = !this.usesScreenReader.value;
    remember("screen-reader", this.usesScreenReader.value);
  }
}

function bounded(pixels: number): number {
  return Math.max(MIN_FONT_PX, Math.min(Math.round(pixels), MAX_FONT_PX));
}
