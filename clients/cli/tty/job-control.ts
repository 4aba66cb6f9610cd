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
    // Where a wrapper such as npx stopped first, touching the terminal has stopped this process already.
    await pendingSignals();
    if (isListening && !hasContinued) {
      // With no listener the signal has its usual effect, which is none where no shell could continue the process.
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

/** Node delivers signals between timers. */
function pendingSignals(): Promise<void> {
  return sleep(10);
}
