// The session's own variables. Several replicas may send them at once, and older ones must never replace newer ones.

type Values = Record<string, string>;

export class SessionVariables {
  values: Values = {};
  /** How many replacements have begun. */
  private begun = 0;
  /** The number of the replacement that `values` came from, or zero. */
  private applied = 0;

  /** Takes the variables of the setup, unless a replacement has come first. The setup may have been read long before. */
  setInitial(values: Values): void {
    if (this.applied === 0) this.values = values;
  }

  /**
   * Returns the function that ends the replacement. Its values must have been read after this call. They are dropped
   * if a replacement that began later has ended meanwhile.
   */
  beginReplacement(): (values: Values) => void {
    this.begun++;
    const number = this.begun;
    return (values) => {
      if (number < this.applied) return;
      this.applied = number;
      this.values = values;
    };
  }
}
