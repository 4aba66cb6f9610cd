// The user's choices on this device.
import { signal } from "@preact/signals";
import type { PredictMode } from "#clients/sdk/index.js";
import { readStored, writeStored } from "./storage.js";

const MIN_FONT_PX = 6;
const MAX_FONT_PX = 32;

export class Preferences {
  readonly fontSize = signal(clampFontSize(Number(readStored("font-size")) || defaultFontSize()));
  readonly usesScreenReader = signal(readStored("screen-reader") === true);
  readonly predict = signal(toPredictMode(readStored("predict")));

  /** For a pinch. The result takes the scale since its start. */
  startZoom(): (scale: number) => void {
    const before = this.fontSize.value;
    return (scale) => this.setFontSize(before * scale);
  }

  setFontSize(pixels: number): void {
    const fontSize = clampFontSize(pixels);
    if (fontSize === this.fontSize.value) return;
    this.fontSize.value = fontSize;
    writeStored("font-size", fontSize);
  }

  toggleScreenReader(): void {
    this.usesScreenReader.value = !this.usesScreenReader.value;
    writeStored("screen-reader", this.usesScreenReader.value);
  }

  setPredict(mode: string): void {
    this.predict.value = toPredictMode(mode);
    writeStored("predict", this.predict.value);
  }
}

function toPredictMode(value: unknown): PredictMode {
  return value === "always" || value === "never" ? value : "auto";
}

function defaultFontSize(): number {
  const isPhone = Math.min(screen.width, screen.height) < 600;
  return isPhone ? 12 : 14;
}

function clampFontSize(pixels: number): number {
  return Math.max(MIN_FONT_PX, Math.min(Math.round(pixels), MAX_FONT_PX));
}
