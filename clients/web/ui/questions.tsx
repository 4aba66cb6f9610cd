// Asks the user before something that cannot be undone, or that a sandbox has asked for.
import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { onAbort } from "../../../proto/waiting.js";
import { Dialog } from "./dialog.js";

export interface Question {
  title: string;
  text?: string;
  /** Shown whole, in monospace. */
  detail?: string;
  /** The label of the button that agrees. */
  action: string;
  isDangerous?: boolean;
}

export class Questions {
  readonly open = signal<(Question & { answer(isAgreed: boolean): void }) | undefined>(undefined);

  /** While one question is open, another gets a no, so that nothing changes under the user's finger. */
  ask(question: Question, signal?: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      if (this.open.value || signal?.aborted) return resolve(false);
      const answer = (isAgreed: boolean): void => {
        stopListening();
        if (this.open.value?.answer === answer) this.open.value = undefined;
        resolve(isAgreed);
      };
      const stopListening = onAbort(signal, () => answer(false));
      this.open.value = { ...question, answer };
    });
  }
}

export function QuestionDialog({ questions }: { questions: Questions }): VNode | null {
  const question = questions.open.value;
  if (!question) return null;
  const { title, text, detail, action, isDangerous, answer } = question;
  // Cancel comes first and so takes the focus: a key meant for the terminal never agrees.
  return (
    <Dialog key={answer} title={title} onClose={() => answer(false)}>
      {text && <p>{text}</p>}
      {detail && <p class="detail">{detail}</p>}
      <div class="actions">
        <button type="button" class="button" onClick={() => answer(false)}>
          Cancel
        </button>
        <button type="button" class={`button ${isDangerous ? "danger" : "primary"}`} onClick={() => answer(true)}>
          {action}
        </button>
      </div>
    </Dialog>
  );
}
