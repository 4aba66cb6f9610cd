// Notices when the process is stopped and continued. In raw mode Ctrl+Z is a key, so only a signal stops it.
import { setTimeout as sleep } from "node:timers/promises";

export interface JobListener {
  /** The process stops once this has resolved. SIGSTOP gives no such warning. */
  stopping(): Promise<void>;
  /** The user's own shell has had the terminal meanwhile. */
  continued(): void;
}

/** Returns the function that stops listening. */
export function followJobControl(listener: JobListener): () => void {
  if (process.platform === "win32") return () => {};
  let isListening = true;
  let isStopping = false;
  let hasContinued = false;
  const onContinue = (): void => {
    hasContinued = true;
    if (!isStopping) listener.continued();
  };
  const onStop = async (): Promise<void> => {
    if (isStopping) return;
    isStopping = true;
    hasContinued = false;
    await listener.stopping();
    // If a wrapper such as npx was stopped first, this process is in the background. Using the terminal has then
    // stopped it already, and it has since been continued.
    await pendingSignals();
    if (isListening && !hasContinued) {
      // Without a listener the signal has its default effect. That stops the process, unless there is no shell that
      // could continue it.
      process.off("SIGTSTP", onStop);
      process.kill(process.pid, "SIGTSTP");
      process.on("SIGTSTP", onStop);
      await pendingSignals();
    }
    isStopping = false;
    if (isListening) listener.continued();
  };
  process.on("SIGCONT", onContinue).on("SIGTSTP", onStop);
  return () => {
    isListening = false;
    process.off("SIGCONT", onContinue).off("SIGTSTP", onStop);
  };
}

/** Waits a moment, so that Node can deliver any signals that have arrived. */
function pendingSignals(): Promise<void> {
  return sleep(10);
}
