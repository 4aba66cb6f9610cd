// A labelled text field that no keyboard corrects or capitalises.
import type { VNode } from "preact";

export const VERBATIM = { autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: false } as const;

export interface FieldProps {
  label: string;
  value: string;
  onChange(value: string): void;
  placeholder?: string;
  isSecret?: boolean;
  isRequired?: boolean;
  isMultiline?: boolean;
}

export function Field({ label, value, onChange, placeholder, isSecret, isRequired, isMultiline }: FieldProps): VNode {
  const onInput = (event: Event): void => onChange((event.target as HTMLInputElement).value);
  const shared = { ...VERBATIM, value, placeholder, required: isRequired, onInput };
  const line = isSecret ? <input type="password" {...shared} /> : <input type="text" {...shared} />;
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is inside it.
    <label class="field">
      <span>{label}</span>
      {isMultiline ? <textarea rows={2} {...shared} /> : line}
    </label>
  );
}
