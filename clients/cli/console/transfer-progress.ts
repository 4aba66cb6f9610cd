// The progress of a transfer, whose text changes with every byte, and the warnings that come up on the way.
import { isSmartTerminal, warn } from "./output.js";
import { withProgress } from "./progress.js";

type Listener = (text: string) => void;

/** Only a terminal shows the progress. A warning gets a line of its own above it. */
export function withTransferProgress<Result>(
  run: (onProgress: Listener, onWarning: Listener) => Promise<Result>,
): Promise<Result> {
  if (!isSmartTerminal(process.stderr)) return run(() => {}, warn);
  return withProgress("", (update) =>
    run(update, (message) => {
      process.stderr.write("\r\x1b[K");
      warn(message);
    }),
  );
}
