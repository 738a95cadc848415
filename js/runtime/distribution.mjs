// How an amount is spread over many spans, in bounded room, as in `profile/src/spans/distribution.rs`.

const MAX_VALUES = 2048;

export class Distribution {
  /** The significant bits that are kept of each value. */
  #bits = 64;
  /** @type {Map<number, number>} */
  #values = new Map();
  #total = 0;
  #worst = -Infinity;

  /** @param {number} value An integer. */
  add(value) {
    this.#total += value;
    this.#worst = Math.max(this.#worst, value);
    this.#insert(value, 1);
    while (this.#values.size > MAX_VALUES) {
      const values = this.#values;
      this.#bits--;
      this.#values = new Map();
      for (const [value, count] of values) this.#insert(value, count);
    }
  }

  /**
   * @param {number} value
   * @param {number} count
   */
  #insert(value, count) {
    // A value may be less than nothing until its trap is allowed for.
    const size = Math.abs(value);
    const length = size < 2 ** 32 ? 32 - Math.clz32(size) : 64 - Math.clz32(size / 2 ** 32);
    const step = 2 ** Math.max(length - this.#bits, 0);
    const rounded = Math.floor(value / step) * step;
    this.#values.set(rounded, (this.#values.get(rounded) ?? 0) + count);
  }

  toJSON() {
    if (this.#values.size === 0) return null;
    return { bits: this.#bits, values: [...this.#values], total: this.#total, worst: this.#worst };
  }
}
