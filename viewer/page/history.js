// How any step is reached at once: nothing is replayed. Everything that changes has a list of its
// changes, and its state at a step is found by halving that list.

/**
 * How many of the first `count` things pass a test that the early ones pass and the later ones fail.
 * @param {number} count
 * @param {(index: number) => boolean} passes
 */
export function countPassing(count, passes) {
  let low = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The changes of many things, which have small numbers as their keys. */
export class Changes {
  /** @type {number[]} */ #keys = [];
  /** @type {number[]} */ steps = [];
  /** @type {number[]} */ details = [];
  #starts = new Uint32Array(0);
  #sorted = new Uint32Array(0);

  /**
   * @param {number} key
   * @param {number} step Never less than the one before.
   * @param {number} detail
   */
  add(key, step, detail) {
    this.#keys.push(key);
    this.steps.push(step);
    this.details.push(detail);
  }

  /** Groups the changes by key, with a counting sort. Call it after the last `add`. */
  seal() {
    const keys = this.#keys;
    const starts = new Uint32Array(keys.reduce((most, key) => Math.max(most, key), 0) + 3);
    for (const key of keys) starts[key + 2]++;
    for (let key = 2; key < starts.length; key++) starts[key] += starts[key - 1];
    this.#sorted = new Uint32Array(keys.length);
    keys.forEach((key, change) => {
      this.#sorted[starts[key + 1]++] = change;
    });
    this.#starts = starts;
    this.#keys = [];
  }

  /**
   * A key's changes up to a step, as indexes into `steps` and `details`.
   * @param {number} key
   * @param {number} step
   */
  upTo(key, step) {
    const all = this.#sorted.subarray(this.#starts[key] ?? 0, this.#starts[key + 1] ?? 0);
    const count =
      key + 1 < this.#starts.length
        ? countPassing(all.length, (index) => this.steps[all[index]] <= step)
        : 0;
    return all.subarray(0, count);
  }

  /**
   * @param {number} key
   * @param {number} step
   */
  latest(key, step) {
    const change = this.upTo(key, step).at(-1);
    return change === undefined ? null : { step: this.steps[change], detail: this.details[change] };
  }
}
