// Touch for xterm.js, which has none: dragging and flinging scroll, a pinch zooms, and a long press selects.
import type { Terminal } from "@xterm/xterm";

/** A finger that moves less than this is tapping or pressing. */
const SLOP_PX = 8;
const LONG_PRESS_MS = 500;
/** A fling loses about two thirds of its speed in this time. */
const FLING_DECAY_MS = 325;
const MIN_FLING_PX_PER_MS = 0.05;
/** A finger that rested this long before it lifted does not fling. */
const REST_MS = 80;

export interface TouchHandlers {
  /** Called when a pinch starts. It returns a function, which is then called with the scale at each move. */
  pinch(): (scale: number) => void;
  longPress(): void;
}

type Gesture =
  | { kind: "none" | "press" }
  | { kind: "undecided"; x: number; y: number }
  | { kind: "drag"; x: number; y: number; at: number; speed: number; isSideways: boolean }
  | { kind: "pinch"; distance: number; zoom(scale: number): void };

export class TouchGestures {
  private gesture: Gesture = { kind: "none" };
  /** The distance that has been dragged but not yet scrolled, because it is less than a row. */
  private leftoverPx = 0;
  private pressTimer: ReturnType<typeof setTimeout> | undefined;
  private flingFrame = 0;

  constructor(
    private readonly terminal: Terminal,
    private readonly host: HTMLElement,
    private readonly handlers: TouchHandlers,
  ) {
    host.addEventListener("touchstart", (event) => this.start(event), { passive: true });
    host.addEventListener("touchmove", (event) => this.move(event), { passive: false });
    host.addEventListener("touchend", (event) => this.end(event));
    host.addEventListener("touchcancel", (event) => this.end(event));
    // Typing returns to the output's end, and a fling must not carry the view away again.
    for (const type of ["keydown", "input"]) host.addEventListener(type, () => this.stop(), { capture: true });
    // Android answers a long press with a menu of its own.
    const keepMenuAway = (event: Event): void => {
      if (this.gesture.kind === "none") return;
      event.preventDefault();
      event.stopPropagation();
    };
    host.addEventListener("contextmenu", keepMenuAway, { capture: true });
  }

  stop(): void {
    clearTimeout(this.pressTimer);
    cancelAnimationFrame(this.flingFrame);
  }

  private start({ touches: [first, second] }: TouchEvent): void {
    this.stop();
    if (!first) return;
    if (second) {
      this.gesture = { kind: "pinch", distance: distance(first, second), zoom: this.handlers.pinch() };
      return;
    }
    this.gesture = { kind: "undecided", x: first.clientX, y: first.clientY };
    this.pressTimer = setTimeout(() => {
      this.gesture = { kind: "press" };
      this.handlers.longPress();
    }, LONG_PRESS_MS);
  }

  private move(event: TouchEvent): void {
    const [first, second] = event.touches;
    const { gesture } = this;
    if (event.cancelable) event.preventDefault();
    if (!first) return;
    if (gesture.kind === "pinch" && second) gesture.zoom(distance(first, second) / gesture.distance);
    if (gesture.kind !== "undecided" && gesture.kind !== "drag") return;
    const { clientX: x, clientY: y } = first;
    const dx = gesture.x - x;
    const dy = gesture.y - y;
    if (gesture.kind === "undecided" && Math.hypot(dx, dy) < SLOP_PX) return;
    clearTimeout(this.pressTimer);
    const isSideways = gesture.kind === "drag" ? gesture.isSideways : Math.abs(dx) > Math.abs(dy);
    let speed = 0;
    if (gesture.kind === "drag") {
      // The speed is a moving average, in pixels per millisecond.
      const elapsedMs = event.timeStamp - gesture.at || 1;
      speed = 0.3 * gesture.speed + (0.7 * dy) / elapsedMs;
    }
    this.gesture = { kind: "drag", x, y, at: event.timeStamp, speed, isSideways };
    // Scrolling sideways has an effect only while the terminal has the size of a wider viewer.
    if (isSideways) this.host.scrollLeft += dx;
    else this.scroll(dy, x, y);
  }

  private end(event: TouchEvent): void {
    const { gesture } = this;
    this.stop();
    // Only a tap goes on to become a click, which focuses the terminal or follows a link.
    if (gesture.kind !== "undecided" && event.cancelable) event.preventDefault();
    if (event.touches.length > 0) return;
    this.gesture = { kind: "none" };
    if (gesture.kind !== "drag" || gesture.isSideways || event.timeStamp - gesture.at > REST_MS) return;
    this.fling(gesture);
  }

  /** Keeps scrolling after the finger has lifted, more and more slowly. */
  private fling(gesture: { x: number; y: number; speed: number }): void {
    let { speed } = gesture;
    let before = performance.now();
    const step = (): void => {
      const elapsed = performance.now() - before;
      before += elapsed;
      speed *= Math.exp(-elapsed / FLING_DECAY_MS);
      this.scroll(speed * elapsed, gesture.x, gesture.y);
      if (Math.abs(speed) > MIN_FLING_PX_PER_MS) this.flingFrame = requestAnimationFrame(step);
    };
    this.flingFrame = requestAnimationFrame(step);
  }

  private scroll(pixels: number, clientX: number, clientY: number): void {
    const { terminal } = this;
    const screen = this.host.querySelector(".xterm-screen");
    if (!screen?.clientHeight) return;
    const rowPx = screen.clientHeight / terminal.rows;
    this.leftoverPx += pixels;
    const rows = Math.trunc(this.leftoverPx / rowPx);
    this.leftoverPx -= rows * rowPx;
    if (terminal.buffer.active.type === "normal" && terminal.modes.mouseTrackingMode === "none") {
      terminal.scrollLines(rows);
      return;
    }
    // A full-screen program scrolls by itself. xterm.js gives it a wheel as mouse reports or as arrow keys.
    const wheel = { deltaY: Math.sign(rows), deltaMode: WheelEvent.DOM_DELTA_LINE, clientX, clientY, bubbles: true };
    for (let sent = 0; sent < Math.min(Math.abs(rows), terminal.rows); sent++) {
      screen.dispatchEvent(new WheelEvent("wheel", wheel));
    }
  }
}

function distance(a: Touch, b: Touch): number {
  return Math.max(1, Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY));
}
