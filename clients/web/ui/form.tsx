// What the page's forms share: running the submission, and the buttons at the end.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { errorText } from "./error-text.js";

export interface Submission {
  submit(event: Event): Promise<void>;
  isBusy: boolean;
  /** Why the last submission failed. */
  problem: string | undefined;
}

/** `work` starts inside the event's handler, so it may do what browsers allow only in answer to a tap. */
export function useSubmit(work: (event: Event) => Promise<unknown>): Submission {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string | undefined>(undefined);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setBusy(true);
    setProblem(undefined);
    try {
      await work(event);
    } catch (error) {
      setProblem(errorText(error));
    }
    setBusy(false);
  };
  return { submit, isBusy, problem };
}

export function FormActions(props: { action: string; isBusy?: boolean; onCancel(): void }): VNode {
  return (
    <div class="actions">
      <button type="button" class="button" onClick={props.onCancel}>
        Cancel
      </button>
      <button type="submit" class="button primary" disabled={props.isBusy}>
        {props.action}
      </button>
    </div>
  );
}
