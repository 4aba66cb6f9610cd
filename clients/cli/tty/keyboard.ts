// Reads the user's terminal, and passes on everything but the detach key.
import { type DetachKey, DetachKeyReader, type DetachPress } from "./detach-key.js";

/** Too short to notice, and long enough for the rest of a sequence that was split after its first byte. */
const LONE_ESC_MS = 15;
/** This wait can be long, since the only key that sends the start of a sequence and nothing more is Alt+[. */
const UNFINISHED_SEQUENCE_MS = 500;
/** A paste whose end never comes must not disable the detach key for good. */
const PASTE_SILENCE_MS = 5_000;

export interface KeyboardListener {
  /** Returning a promise stops the reading until it resolves. */
  input(data: Uint8Array): Promise<void> | undefined;
  /** The detach key was pressed. If `press` is undefined, the terminal has closed instead. */
  detach(press: DetachPress | undefined): void;
}

/** Returns the function that stops reading. */
export function readKeyboard(key: DetachKey, listener: KeyboardListener): () => void {
  const { stdin } = process;
  const reader = new DetachKeyReader(key);
  let releaseTimer: NodeJS.Timeout | undefined;
  let lastReadAt = Date.now();
  let isStopped = false;

  const pass = (data: Uint8Array): void => {
    const drained = data.length > 0 ? listener.input(data) : undefined;
    if (!drained) return;
    stdin.pause();
    void drained.then(() => {
      lastReadAt = Date.now();
      if (!isStopped) stdin.resume();
    });
  };
  const onData = (chunk: Buffer): void => {
    clearTimeout(releaseTimer);
    if (Date.now() - lastReadAt > PASTE_SILENCE_MS) reader.isPasting = false;
    lastReadAt = Date.now();
    const { data, isDetach } = reader.read(chunk);
    pass(data);
    if (isDetach) detach();
    else if (reader.heldBytes > 0) {
      const waitMs = reader.heldBytes === 1 ? LONE_ESC_MS : UNFINISHED_SEQUENCE_MS;
      releaseTimer = setTimeout(() => pass(reader.release()), waitMs);
    }
  };
  const stop = (): void => {
    if (isStopped) return;
    isStopped = true;
    clearTimeout(releaseTimer);
    stdin.off("data", onData).off("end", detach).pause();
  };
  const detach = (): void => {
    if (isStopped) return;
    stop();
    listener.detach(reader.press);
  };
  stdin.on("data", onData).on("end", detach).on("error", detach).resume();
  return stop;
}
