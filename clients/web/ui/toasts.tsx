// Short messages that mostly go away by themselves.
import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { writeClipboard } from "./clipboard.js";
import { errorText } from "./error-text.js";
import { IconButton } from "./icons.js";
import { Prose } from "./notices.js";

const BRIEF_MS = 1_500;
const LONG_MS = 10_000;

interface Toast {
  text: string;
  isError?: boolean;
  /** Text that the user may put on the clipboard. */
  offered?: string;
}

/** Shows one toast at a time. A new one replaces the one before. */
export class Toasts {
  readonly current = signal<Toast | undefined>(undefined);
  private timer: ReturnType<typeof setTimeout> | undefined;

  info(text: string): void {
    this.show({ text }, LONG_MS);
  }

  fail(error: unknown): void {
    this.show({ text: errorText(error), isError: true }, LONG_MS);
  }

  /**
   * Shows an error that stays until it is dismissed. Use it for long work, which the user may have walked away from.
   */
  failUntilDismissed(text: string): void {
    clearTimeout(this.timer);
    this.current.value = { text, isError: true };
  }

  offerCopy(text: string, offered: string): void {
    this.show({ text, offered }, LONG_MS);
  }

  async copy(text: string): Promise<void> {
    if (await writeClipboard(text)) this.show({ text: "Copied." }, BRIEF_MS);
    else this.fail("The browser did not allow copying. Select the text and use its own menu.");
  }

  dismiss(): void {
    clearTimeout(this.timer);
    this.current.value = undefined;
  }

  private show(toast: Toast, forMs: number): void {
    clearTimeout(this.timer);
    this.current.value = toast;
    this.timer = setTimeout(() => this.dismiss(), forMs);
  }
}

export function ToastArea({ toasts }: { toasts: Toasts }): VNode {
  const toast = toasts.current.value;
  const ref = useRef<HTMLDivElement>(null);
  // As a popover it shows above an open dialog.
  useLayoutEffect(() => {
    if (!toast) return;
    ref.current?.showPopover?.();
    return () => ref.current?.hidePopover?.();
  }, [toast]);
  const offered = toast?.offered;
  return (
    <div aria-live="polite">
      {toast && (
        <div ref={ref} popover="manual" class={toast.isError ? "toast error" : "toast"}>
          <p>
            <Prose text={toast.text} />
          </p>
          {offered !== undefined && (
            <button type="button" class="button primary" onClick={() => toasts.copy(offered)}>
              Copy
            </button>
          )}
          <IconButton icon="close" label="Dismiss" onClick={() => toasts.dismiss()} />
        </div>
      )}
    </div>
  );
}
