// The clipboard, also on pages served over plain HTTP, which have no clipboard API.

/** Call it from a click or a key. Resolves to whether it worked. */
export async function writeClipboard(text: string): Promise<boolean> {
  if (!navigator.clipboard) return copyByCommand(text);
  return navigator.clipboard.writeText(text).then(
    () => true,
    () => copyByCommand(text),
  );
}

/** Resolves to undefined if the browser or the user does not allow reading. */
export async function readClipboard(): Promise<string | undefined> {
  return navigator.clipboard?.readText?.().catch(() => undefined);
}

function copyByCommand(text: string): boolean {
  const focused = document.activeElement;
  const field = Object.assign(document.createElement("textarea"), { value: text, readOnly: true, className: "unseen" });
  // Nothing outside a modal dialog can be selected.
  (document.querySelector("dialog[open]") ?? document.body).append(field);
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) focused.focus();
  return isCopied;
}
