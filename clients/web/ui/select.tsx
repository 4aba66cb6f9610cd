// A labelled list box.
import type { VNode } from "preact";

export interface SelectProps {
  label: string;
  value: string;
  /** Each is a value and its text. */
  options: [string, string][];
  onChange(value: string): void;
}

export function Select({ label, value, options, onChange }: SelectProps): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <select value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
